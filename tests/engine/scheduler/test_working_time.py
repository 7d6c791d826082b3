"""Which time counts against a `timeout`."""

from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from foxflow.engine.scheduler.commands import Execute, Timeout, Timer
from foxflow.engine.scheduler.working_time import deadline
from foxflow.model.errors import failure
from foxflow.model.events import AttemptSent, AttemptTaken, EnvironmentLost, NodeAnswered, QuestionAsked, RunSuspended
from foxflow.model.outcome import Ok
from foxflow.model.waits import WaitForAnswer
from tests.engine.scheduler.driver import Driver
from tests.engine.scheduler.model import Link, Node
from tests.engine.scheduler.world import INPUTS, QUESTION, drive

intervals = st.tuples(st.integers(0, 40), st.integers(0, 15)).map(lambda pair: (pair[0], sum(pair)))


@given(st.integers(0, 30), st.integers(1, 20), st.lists(intervals, max_size=5))
def test_a_deadline_leaves_exactly_the_time_allowed_outside_of_breaks(start, seconds, breaks):
    at = deadline(start, seconds, breaks)
    assert sum(not any(begin <= second < end for begin, end in breaks) for second in range(start, at)) == seconds


def start(*nodes, node_timeout=None, runs_on=None):
    """Start a chain of these nodes at the time 1, with a `timeout` of 100 for the run."""
    plain = drive(nodes, [Link(a.label, b.label) for a, b in pairwise(nodes)])
    steps = [replace(step, traits=replace(step.traits, timeout=node_timeout)) for step in plain.plan.graph.steps]
    steps = [replace(step, policy=replace(step.policy, runs_on=runs_on)) for step in steps]
    return Driver(replace(plain.plan, timeout=100, graph=replace(plain.plan.graph, steps=steps)), plain.world, INPUTS)


def finish(driver, value="done"):
    [work] = (command for command in driver.outstanding if isinstance(command, Execute))
    driver.resolve(work, Ok(value))


def deadlines(driver):
    driver.check_recovery()
    return sorted(command.at for command in driver.outstanding if isinstance(command, Timer | Timeout))


def test_a_pause_counts_only_while_something_is_running():
    driver = start(Node("a"), Node("b"))
    driver.now = 10
    driver.pause()
    assert deadlines(driver) == [101]
    driver.now = 30
    finish(driver)
    assert deadlines(driver) == []
    driver.now = 1030
    driver.resume()
    assert deadlines(driver) == [1101]


def test_a_pause_does_not_count_while_an_attempt_awaits_a_worker():
    driver = start(Node("a"), runs_on="queue")
    [attempt] = driver.run.attempts.values()
    driver.record(AttemptSent(attempt.place, attempt.id, "queue"))
    driver.now = 11
    driver.pause()
    assert deadlines(driver) == []
    driver.now = 1011
    driver.record(AttemptTaken(attempt.place, attempt.id, "worker"))
    assert deadlines(driver) == [1101]


@pytest.mark.parametrize("asker", ["gate", "agent"])
def test_a_pause_does_not_count_while_a_question_awaits_its_answer(asker):
    driver = start(Node("a", style="approved" if asker == "gate" else "pushes"), Node("b"))
    [attempt] = driver.run.attempts.values()
    if asker == "gate":
        finish(driver, WaitForAnswer(QUESTION))
    else:
        driver.record(QuestionAsked(attempt.place, attempt.id, QUESTION, "key"))
    driver.now = 11
    driver.pause()
    assert deadlines(driver) == []
    driver.now = 1011
    driver.record(NodeAnswered(attempt.place, None, True, None))
    driver.resume()
    assert deadlines(driver) == [1101]


def test_a_suspended_machine_costs_neither_the_run_nor_an_attempt_any_time():
    driver = start(Node("a"), Node("b"), node_timeout=20)
    driver.now = 5
    driver.sleep(1000)
    assert deadlines(driver) == [1021, 1101]
    assert len(driver.entries(RunSuspended)) == 1
    finish(driver)
    assert deadlines(driver) == [1025, 1101]


def test_the_time_that_the_machine_was_off_does_not_count():
    driver = start(Node("a"), Node("b", lane="compute"))
    driver.now = 11
    finish(driver)
    driver.now = 5011
    driver.record(EnvironmentLost("a reboot", failure("ELOST", "lost")))
    assert deadlines(driver) == []
    driver.now = 6011
    driver.resume()
    assert deadlines(driver) == [6101]


@pytest.mark.parametrize("how", ["pause", "sleep"])
def test_a_gate_goes_by_the_clock(how):
    driver = start(Node("a", style="approved"), node_timeout=20)
    finish(driver, WaitForAnswer(QUESTION))
    if how == "pause":
        driver.pause()
        assert deadlines(driver) == [21]
        driver.pass_time()
    else:
        driver.sleep(1000)
    assert driver.run.instances["a"].error["code"] == "ETIMEOUT"
    assert driver.run.stop_reason is None
