"""An orderly shutdown, which sends SIGTERM to every process, in any order."""

import json
from contextlib import suppress
from itertools import permutations

import psutil
import pytest

from tests.fakes import fake, install_fakes, progress, turns
from tests.recovery.nodes import counted, held, started, starts
from tests.workbench import PATIENCE, eventually, is_alive


def terminate(*processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.terminate()
    eventually(lambda: not any(is_alive(process.pid) for process in processes))


def daemon_and_keeper(fox):
    status = fox.ok("daemon", "status")
    return psutil.Process(status["pid"]), psutil.Process(status["keeper_pid"])


def power_off(fox):
    """Kill whatever is left, and whatever that starts meanwhile."""
    while processes := fox.processes():
        for send in (psutil.Process.suspend, psutil.Process.kill):
            for process in processes:
                with suppress(psutil.NoSuchProcess):
                    send(process)


def resume(fox):
    assert fox.ok("flow", "status", "f")["run_state"] == "paused"
    fox.write("go", "")
    fox.ok("flow", "resume", "f")
    return fox.ok("flow", "wait", "f")["output"]


@pytest.mark.parametrize("order", list(permutations(["daemon", "keeper", "work"])), ids="-".join)
def test_any_order_comes_to_a_reboot(fox, order):
    install_fakes(fox, "[limits]\nkill_grace = '1m'\n")
    nodes = {
        "agent": fake("wait_for('go'); push(resumed is not None)"),
        "command": held("echo whole"),
        "unchecked": held("echo whole", check=False),
    }
    fox.start({"nodes": nodes})
    started(fox, "command"), started(fox, "unchecked")
    eventually(lambda: progress(fox, "session", "agent"))
    daemon, keeper = daemon_and_keeper(fox)
    groups = {"daemon": [daemon], "keeper": [keeper], "work": keeper.children()}
    for name in order:
        terminate(*groups[name])
    power_off(fox)
    output = resume(fox)
    assert (output["agent"], output["command"], output["unchecked"]["exit_code"]) == (True, "whole", 0)
    assert all(turn["resumed"] for turn in turns(fox)["agent"][1:])


def test_a_command_that_exits_cleanly_on_the_signal_has_not_succeeded(fox):
    """The keeper is stopped meanwhile, so that it wakes to the exit and its own signal at once."""
    script = "trap 'exit 0' TERM; echo > trapped; until [ -e go ]; do sleep 0.02; done; echo whole"
    fox.start({"nodes": {"a": counted(script)}})
    fox.line("trapped")
    _, keeper = daemon_and_keeper(fox)
    keeper.suspend()
    terminate(*keeper.children())
    keeper.terminate()
    keeper.resume()
    fox.write("go", "")
    assert fox.ok("flow", "wait", "f")["output"] == "whole"


def test_a_command_that_alone_is_terminated_fails(fox):
    fox.limits(kill_grace="100ms")
    fox.start({"nodes": {"a": held()}})
    terminate(psutil.Process(started(fox, "a")))
    assert "signal 15" in fox.fails("EEXEC", "flow", "wait", "f")["message"]
    assert starts(fox) == ["a"]


def test_a_waiting_run_command_leaves_its_run_open(fox):
    with fox.spawn("run", fox.flow_file({"nodes": {"a": held("echo whole")}})) as waiting:
        started(fox, "a")
        daemon, keeper = daemon_and_keeper(fox)
        daemon.suspend()  # or it would replace the keeper, if this test is slow
        terminate(keeper)
        waiting.terminate()
        error = json.loads(waiting.communicate(timeout=PATIENCE)[0])["error"]
    assert (error["code"], "flow resume" in error["message"]) == ("ELOST", True)
    power_off(fox)
    assert resume(fox) == "whole"
