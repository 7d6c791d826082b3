import json
import os
import stat

import psutil

from tests.workbench import PATIENCE, command, eventually, held_until, is_alive, script_agent


def test_start_stop_and_status_are_idempotent(fox):
    assert not fox.ok("daemon", "status")["running"]
    assert not fox.ok("daemon", "stop")["running"]
    assert not (fox.root / ".foxflow").exists()
    daemon = fox.ok("daemon", "start")
    assert fox.ok("daemon", "start") == fox.ok("daemon", "status") == daemon
    for path in (daemon["socket"], os.path.dirname(daemon["socket"]), fox.root / ".foxflow"):
        assert not stat.S_IMODE(os.stat(path).st_mode) & 0o077
    for pid in (daemon["pid"], daemon["keeper_pid"]):
        assert (os.getsid(pid), psutil.Process(pid).cwd()) == (pid, "/")
    assert not fox.ok("daemon", "stop")["running"]
    assert not is_alive(daemon["pid"])
    assert not os.path.exists(os.path.dirname(daemon["socket"]))
    assert not fox.ok("daemon", "status")["running"]


def test_clients_that_come_at_once_share_one_daemon(fox):
    clients = [fox.spawn("daemon", "start") for _ in range(8)]
    envelopes = [json.loads(client.communicate(timeout=PATIENCE)[0]) for client in clients]
    assert [envelope["error"] for envelope in envelopes] == [None] * 8
    assert len({envelope["data"]["pid"] for envelope in envelopes}) == 1


def test_first_commands_that_come_at_once_each_take_effect_once(fox):
    names = [f"f{number}" for number in range(6)]
    clients = [fox.spawn("flow", "create", "--name", name) for name in names]
    assert [json.loads(client.communicate(timeout=PATIENCE)[0])["error"] for client in clients] == [None] * 6
    assert sorted(flow["name"] for flow in fox.ok("flow", "list")["flows"]) == names


def test_a_client_gets_a_daemon_when_the_last_one_is_deaf_but_not_yet_gone(fox):
    """Its socket and its FIFO are removed, as on its way out, while the keeper still counts it as present."""
    old = fox.ok("daemon", "start")
    os.unlink(old["socket"])
    (fox.state / "daemon.fifo").unlink()
    keeper = psutil.Process(old["keeper_pid"])
    with fox.spawn("daemon", "start") as client:
        eventually(lambda: keeper.children() or client.poll() is not None)
        psutil.Process(old["pid"]).terminate()
        envelope = json.loads(client.communicate(timeout=PATIENCE)[0])
    assert envelope["error"] is None
    assert envelope["data"]["pid"] != old["pid"]


def test_the_daemon_exits_when_idle_but_not_while_a_run_is_open(fox):
    fox.build({"a": command("sleep 1.5")})  # it has to outlast `daemon_idle`
    fox.ok("daemon", "stop")
    fox.limits(daemon_idle="1s")
    fox.ok("flow", "start", "f")
    eventually(lambda: not fox.processes())
    assert not fox.ok("daemon", "status")["running"]
    assert fox.states() == {"a": "completed"}


def test_a_run_outlasts_daemon_stop_and_brings_the_daemon_back(fox):
    nodes = {"a": command(f"echo $$ >> starts; {held_until('go')['run']}"), "b": command("echo done > b")}
    fox.build(nodes, [("a", "b")])
    fox.ok("flow", "start", "f")
    pid = int(fox.line("starts"))
    assert is_alive(fox.ok("daemon", "stop")["keeper_pid"])
    assert is_alive(pid)
    fox.write("go", "")
    assert fox.line("b") == "done"
    fox.ok("flow", "wait", "f")
    assert fox.line("starts") == str(pid)


def test_a_workspace_may_have_a_long_and_awkward_path(fox):
    fox.root = fox.root / ("long " * 40) / "it's 12:00 é"
    fox.root.mkdir(parents=True)
    fox.env["TMPDIR"] = str(fox.root)
    fox.build({"a": script_agent("push(os.getcwd())")})
    assert fox.ok("flow", "start", "f", "--wait")["output"] == str(fox.root)
