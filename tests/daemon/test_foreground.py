import json
import signal
from functools import partial

import pytest

from tests.workbench import PATIENCE, command, eventually, is_alive, script_agent

PUSHING = {"a": script_agent("push([1])"), "b": {"kind": "transform", "transform": "jq_filter", "filter": ".[0]"}}


@pytest.mark.parametrize("asked", [True, False], ids=["asked for", "no daemon can start"])
def test_a_run_is_hosted_in_the_foreground_and_pushes_arrive(fox, asked):
    fox.build(PUSHING, [("a", "b")])
    fox.fails("EALREADY", "flow", "start", "f", "--no-daemon")
    fox.ok("daemon", "stop")
    if not asked:
        (fox.state / "daemon.log").unlink()
        (fox.state / "daemon.log").mkdir()
    done = fox.cli("flow", "start", "f", *["--no-daemon"] * asked)
    assert json.loads(done.stdout)["data"]["output"] == 1
    assert "in this process" in done.stderr
    assert ("daemon.log" in done.stderr) is not asked
    eventually(lambda: not fox.processes())


def test_an_interrupt_stops_a_run_in_the_foreground(fox):
    fox.build({"a": command("echo $$ > pid; exec sleep 1000")})
    fox.ok("daemon", "stop")
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a suite run in the background ignores it
    with fox.spawn("flow", "start", "f", "--no-daemon", preexec_fn=heed) as host:
        pid = int(fox.line("pid"))
        assert fox.ok("daemon", "status")["pid"] == host.pid
        host.send_signal(signal.SIGINT)
        stdout, _ = host.communicate(timeout=PATIENCE)
    assert json.loads(stdout)["error"]["code"] == "ECANCELED"
    assert not is_alive(pid)
    assert fox.states() == {"a": "canceled"}


@pytest.mark.parametrize("flags", [(), ("--no-daemon",)])
def test_sigterm_stops_the_run_even_when_it_comes_twice(fox, flags):
    nodes = {"a": command("echo $$ > pid; exec sleep 1000"), "b": command("true", needs="a")}
    with fox.spawn("run", fox.flow_file({"nodes": nodes}), *flags) as waiting:
        pid = int(fox.line("pid"))
        waiting.terminate()
        eventually(lambda: not is_alive(pid))
        waiting.terminate()
        stdout, _ = waiting.communicate(timeout=PATIENCE)
    assert json.loads(stdout)["error"]["code"] == "ECANCELED"
    fox.fails("ECANCELED", "flow", "wait", "f")
    assert fox.states() == {"a": "canceled", "b": "canceled"}
