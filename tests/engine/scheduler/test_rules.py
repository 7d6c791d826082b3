"""The scheduler against a plain model of the rules, over random graphs and random orders of events."""

import json
import math
from itertools import product
from random import Random

from hypothesis import given, settings
from hypothesis import strategies as st

from foxflow.engine.plan import Graph, Plan, Step
from foxflow.engine.scheduler import edges
from foxflow.engine.scheduler.commands import Execute, Finish, Prepare, Publish
from foxflow.engine.scheduler.scopes import natural_output
from foxflow.model.config import Config
from foxflow.model.errors import failure
from foxflow.model.events import EventType
from foxflow.model.flow import Edge
from foxflow.model.outcome import DEAD, Outcome, Verdict
from foxflow.model.policy import Policy, RetrySettings
from foxflow.model.traits import Traits
from tests.engine.scheduler.driver import Driver
from tests.engine.scheduler.model import End, Link, Node, predict

INPUTS = {"given": 1}
UNREADABLE = failure("EPARSE", "unreadable")
ENDINGS = (EventType.NODE_COMPLETED, EventType.NODE_ERRORED, EventType.NODE_SKIPPED, EventType.NODE_CANCELED)


def mostly(usual, *others):
    return st.sampled_from([usual] * (2 * len(others)) + list(others))


@st.composite
def graphs(draw):
    labels = "abcdefg"[: draw(st.integers(1, 7))]
    truth = mostly(None, "true", "true", "false", "false", "fail")
    traits = {
        "join": mostly("all", "any"),
        "allow_failure": mostly(False, False, True),
        "when": truth,
        "input": mostly(False, True),
        "failures": mostly(0, 1, 3),
        "hangs": mostly(False, False, False, True),
        "max_attempts": mostly(1, 2, 3),
        "lane": mostly("process", "compute"),
    }
    nodes = [draw(st.builds(Node, st.just(label), **traits)) for label in labels]
    pairs = [(a, b) for a in labels for b in labels if a < b and draw(st.booleans())]
    how = (mostly("ok", "error", "always"), truth, mostly(None, "wrap", "wrap", "fail"))
    return nodes, [draw(st.builds(Link, *map(st.just, pair), *how)) for pair in draw(st.permutations(pairs))]


def drive(nodes, links, *, slots=8, fail_fast=False):
    steps = []
    for node in nodes:
        retry = RetrySettings(node.max_attempts) if node.max_attempts > 1 else None
        keys = {"join": node.join, "allow_failure": node.allow_failure, "when": node.when, "retry": retry}
        policy = Policy(**keys, input="input" if node.input else None)
        steps.append(Step(node.label, node.label, "exec", {}, policy, Traits(node.lane, 5 if node.hangs else None)))
    joins = [Edge(e.source + e.target, e.source, e.target, e.trigger, e.condition, e.transform) for e in links]
    plan = Plan("flow", "flow", Graph(steps, joins, fail_fast=fail_fast), Config(), slots)
    by_label = {node.label: node for node in nodes}
    return Driver(plan, lambda command: outcome_of(command, by_label), INPUTS)


def outcome_of(command, nodes):
    match command:
        case Prepare(subject=instance):
            when = nodes[instance.address].when
            verdict = DEAD if when == "false" else Verdict(True, ["input", instance.data])
            return Outcome(error=UNREADABLE) if when == "fail" else Outcome(verdict)
        case Execute(subject=attempt):
            node = nodes[attempt.instance.address]
            failed, done = Outcome(error=failure("EEXEC", "exit 1")), Outcome([node.label, attempt.instance.data])
            return None if node.hangs else failed if attempt.number <= node.failures else done
        case Publish(subject=source):
            return Outcome([verdict_on(edge, edges.offered(source)) for edge in edges.in_transit(source)])
        case Finish():
            return Outcome(None if command.failed else natural_output(command.scope))


def verdict_on(edge, value):
    if edge.condition == "false":
        return DEAD
    if "fail" in (edge.condition, edge.transform):
        return Verdict(error=UNREADABLE)
    return Verdict(True, ["wrap", value] if edge.transform else value)


def reduced(value):
    """With each error as its code, and each object as its pairs, so that their order counts."""
    return json.loads(json.dumps(value), object_pairs_hook=lambda pairs: dict(pairs).get("code", pairs))


def prediction(driver, nodes, links):
    seqs = {(event.node, event.facts.get("to")): event.seq for event in driver.journal}
    ended = {event.node: event.seq for event in driver.journal if event.kind in ENDINGS}

    def arrival(link):
        evaluated = link.condition or link.transform
        return seqs.get((link.source, link.target), math.inf) if evaluated else ended[link.source]

    return predict(nodes, links, INPUTS, arrival)


def check_ends(driver, expected, before=math.inf):
    """Every node ends once, and those that ended before the event `before` did so as predicted."""
    endings = [event for event in driver.journal if event.kind in ENDINGS]
    assert sorted(event.node for event in endings) == sorted(expected)
    for event in endings:
        if event.seq < before:
            attempts = sum(address == event.node for address, _ in driver.executed)
            found = End(event.kind.removeprefix("node."), event.error or event.value, attempts)
            assert reduced(found) == reduced(expected[event.node]), event.node
            assert event.kind is not EventType.NODE_SKIPPED or event.facts["reason"]


def check_uninterrupted(driver, last, ends, unhandled, output):
    check_ends(driver, ends)
    assert last.facts["state"] == ("failed" if unhandled else "completed")
    if unhandled:
        assert last.error["details"]["node"] in unhandled
        assert last.error["code"] == ends[last.error["details"]["node"]].value
    else:
        assert reduced(last.value) == reduced(output)


def descendants(label, links):
    return {
        found for link in links if link.source == label for found in (link.target, *descendants(link.target, links))
    }


orders = st.integers().map(Random)
slots = st.integers(1, 3)
disturbances = st.lists(st.sampled_from(["pause", "restart", "answer_late"]), max_size=5)


@settings(max_examples=300)
@given(graphs(), slots, disturbances, orders)
def test_a_run_ends_as_the_rules_say(graph, slots, disturbances, order):
    driver = drive(*graph, slots=slots)
    last = driver.play(order, disturbances)
    check_uninterrupted(driver, last, *prediction(driver, *graph))


def test_every_way_that_one_failure_or_skip_can_reach_a_join():
    """In a random graph another failure often hides what a single one does."""
    sources = [Node("a"), Node("a", when="false"), Node("a", failures=1), Node("a", failures=1, allow_failure=True)]
    triggers = ("ok", "error", "always")
    cases = product(sources, triggers, (None, "true", "false", "fail"), triggers, ("all", "any"))
    for seed, (source, first, condition, second, join) in enumerate(cases):
        nodes = [source, Node("b"), Node("c"), Node("j", join=join)]
        links = [Link("a", "b", first, condition), Link("b", "j", second), Link("c", "j")]
        driver = drive(nodes, links)
        last = driver.play(Random(seed))
        check_uninterrupted(driver, last, *prediction(driver, nodes, links))


@settings(max_examples=120)
@given(graphs(), slots, disturbances, disturbances, orders)
def test_stop_cancels_what_is_left_and_keeps_what_is_done(graph, slots, before, after, order):
    driver = drive(*graph, slots=slots)
    last = driver.play(order, [*before[:2], "stop", *after])
    ends, *rest = prediction(driver, *graph)
    if not driver.stopped:
        check_uninterrupted(driver, last, ends, *rest)
        return
    [stop] = (event.seq for event in driver.journal if event.kind is EventType.RUN_STOPPING)
    check_ends(driver, ends, before=stop)
    assert (last.facts["state"], last.error["code"]) == ("canceled", "ECANCELED")
    assert not {event.kind for event in driver.journal[stop:]} & {EventType.NODE_ERRORED, EventType.NODE_RETRYING}


@settings(max_examples=150)
@given(graphs(), slots, disturbances, orders)
def test_fail_fast_cancels_the_other_branches(graph, slots, disturbances, order):
    driver = drive(*graph, slots=slots, fail_fast=True)
    last = driver.play(order, disturbances)
    ends, unhandled, output = prediction(driver, *graph)
    if not unhandled:
        check_uninterrupted(driver, last, ends, unhandled, output)
        return
    culprit = last.error["details"]["node"]
    assert last.facts["state"] == "failed"
    assert culprit in unhandled
    # A failure is known to be unhandled once its own edges have been evaluated, which is the last heard of that node.
    known = max(event.seq for event in driver.journal if event.node == culprit)
    check_ends(driver, ends, before=known + 1)
    started = {event.node for event in driver.journal[known:] if event.kind is EventType.NODE_STARTED}
    cleaners = {link.target for link in graph[1] if link.trigger == "always"}
    assert started <= cleaners.union(*(descendants(label, graph[1]) for label in (culprit, *cleaners)))


def test_fail_fast_interrupts_what_is_running_and_lets_an_always_edge_clean_up():
    nodes = [Node("bad", failures=1), Node("slow", hangs=True), Node("tidy")]
    driver = drive(nodes, [Link("bad", "tidy", "always")], fail_fast=True)
    driver.moves()[0]()
    driver.play(Random(0))
    assert [node.state for node in driver.run.instances.values()] == ["errored", "canceled", "completed"]


def test_retries_back_off():
    driver = drive([Node("a", failures=3, max_attempts=4)], [])
    driver.play(Random(0))
    assert [event.at for event in driver.journal if event.kind is EventType.NODE_STARTED] == [1, 2, 4, 8]
