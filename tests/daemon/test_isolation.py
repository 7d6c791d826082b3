"""What goes wrong with one request, one flow or one run leaves the others alone, and is in `daemon.log`."""

import json
import socket
import sqlite3
import textwrap
from contextlib import closing

import pytest

from tests.workbench import PATIENCE, command, eventually, held_until, is_alive

BUGS = {
    "a rule": """
        from foxflow.engine.scheduler import instances
        original = instances.advance
        instances.advance = lambda instance, now: 1 / 0 if is_due(instance) else original(instance, now)
    """,
    "the fold": """
        from foxflow.engine.scheduler import sessions
        original = sessions.assign
        sessions.assign = lambda attempt: 1 / 0 if is_due(attempt.instance) else original(attempt)
    """,
    "a conclusion": """
        from foxflow.engine.scheduler import attempts
        original = attempts.conclude
        attempts.conclude = lambda attempt, outcome: 1 / 0 if is_due(attempt.instance) else original(attempt, outcome)
    """,
    "the runner": """
        from foxflow.engine.runtime import runner
        original = runner._needs_environment
        instance_of = lambda command: getattr(command.subject, "instance", None)
        runner._needs_environment = lambda command: 1 / 0 if is_due(instance_of(command)) else original(command)
    """,
}


def plant_bug(fox, source):
    """Have the daemon meet a bug at the node `buggy`, once that has its data, for as long as the file `bug` exists."""
    prelude = f"""
        import os
        is_planted = lambda: os.path.exists({str(fox.write("bug", ""))!r})
        is_due = lambda instance: instance and instance.address == "buggy" and instance.has_data and is_planted()
    """
    body = textwrap.indent(textwrap.dedent(prelude) + textwrap.dedent(source), "    ")
    fox.write("site/sitecustomize.py", f"import sys\nif 'foxflow.daemon' in sys.orig_argv:\n{body}")
    fox.env["PYTHONPATH"] = str(fox.root / "site")


def take_log(fox):
    """Return the daemon's log and empty it, since a traceback there fails any other test."""
    path = fox.root / ".foxflow/daemon.log"
    text = path.read_text()
    path.write_text("")
    return text


def assert_unanswered(request):
    """Check that the daemon is still waiting for the hub's answer on a connection."""
    assert request.recv(2**16)
    request.setblocking(False)
    with pytest.raises(BlockingIOError):
        request.recv(1)


def tamper(fox, statement, *parameters):
    with closing(sqlite3.connect(fox.root / ".foxflow/flow.db")) as database, database:
        assert database.execute(statement, parameters).rowcount


@pytest.mark.parametrize("where", BUGS)
def test_a_bug_fails_its_own_run_and_keeps_what_was_paid_for(fox, where):
    plant_bug(fox, BUGS[where])
    other = fox.start({"name": "other", "nodes": {"a": held_until("go", "echo done")}})
    daemon = fox.ok("daemon", "status")["pid"]
    nodes = {
        "paid": held_until("pid", "echo ran >> paid; echo result"),
        "buggy": command("cat", needs="paid"),
        "beside": command("[ -e go ] || { echo $$ > pid; sleep 1000; }"),
    }
    assert "ZeroDivisionError" in fox.run_fails("EINTERNAL", {"nodes": nodes})["message"]
    assert not is_alive(int(fox.line("pid")))
    log = take_log(fox)
    assert "Traceback" in log
    assert f"running {fox.call('flow.runs', flow='f')['runs'][0]['run_id']}" in log

    (fox.root / "bug").unlink()
    assert fox.states() == {"paid": "completed", "buggy": "canceled", "beside": "canceled"}
    fox.write("go", "")
    assert fox.ok("flow", "wait", other)["output"] == "done"
    assert fox.ok("flow", "retry", "f", "--wait")["output"]["buggy"] == "result"
    assert (fox.root / "paid").read_text() == "ran\n"
    assert fox.ok("daemon", "status")["pid"] == daemon


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ("SET facts = '{}' WHERE seq = 1", "its event 1 (run.started) lacks 'keeper'"),
        ("SET facts = '[]' WHERE seq = 1", "its event 1 (run.started) is malformed"),
        ("SET node = NULL WHERE seq = 2", "its event 2 (node.started) lacks 'place'"),
        ("SET node = 'nowhere' WHERE seq = 2", "its event 2 (node.started) cannot be applied"),
        ("SET kind = 'node.prepared' WHERE seq = 2", "cannot go from QUEUED to QUEUED"),
    ],
)
def test_an_open_run_with_a_bad_event_fails_with_the_cause_and_the_others_go_on(fox, damage, cause):
    damaged = fox.start({"nodes": {"a": command("echo $$ > pid; sleep 1000")}})
    sound = fox.start({"name": "sound", "nodes": {"a": held_until("go", "echo done")}})
    pid = int(fox.line("pid"))
    tamper(fox, f"UPDATE events {damage} AND run_id = ?", damaged)
    fox.ok("daemon", "restart")
    assert cause in fox.fails("EIO", "flow", "wait", damaged)["message"]
    assert {run["run_id"]: run["run_state"] for run in fox.ok("flow", "runs")["runs"]} == {
        damaged: "failed",
        sound: "running",
    }
    eventually(lambda: not is_alive(pid))
    fox.write("go", "")
    assert fox.ok("flow", "wait", sound)["output"] == "done"
    log = take_log(fox)
    assert f"failed the run {damaged}" in log
    assert f"recovered the run {sound} of 'sound'" in log
    assert log.count("is starting as a daemon") == 2


@pytest.mark.parametrize(
    ("method", "params", "node"),
    [
        ("flow.output", {"data": {"n": 1}}, {"kind": "agent", "agent": "external", "schema": {"type": "object"}}),
        ("flow.answer", {"data": {"n": 1}}, {"kind": "gate", "schema": {"type": "object"}}),
    ],
)
def test_a_request_that_is_in_flight_twice_is_carried_out_once(fox, method, params, node):
    run = fox.start({"nodes": {"a": node}})
    fox.reach(a="waiting")
    params = {"run": run, "node": "a", "meta": {"request": "once"}, **params}
    requests = [{"jsonrpc": "2.0", "id": number, "method": method, "params": params} for number in range(4)]
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(PATIENCE)
        connection.connect(fox.ok("daemon", "status")["socket"])
        connection.sendall("".join(f"{json.dumps(each)}\n" for each in requests).encode())
        with connection.makefile() as lines:
            results = [json.loads(lines.readline())["result"] for _ in requests]
    assert results[0]["ok"]
    assert results == results[:1] * 4
    assert fox.ok("flow", "wait", run)["output"] == {"n": 1}


def test_a_start_that_hangs_holds_up_no_other_flow_and_stores_nothing_if_it_fails(fox):
    fox.run({"name": "a", "nodes": {"old": command("true")}})
    stored = fox.ok("flow", "show", "a")
    with socket.create_server(("127.0.0.1", 0)) as silent_hub:
        silent_hub.settimeout(PATIENCE)
        fox.write("foxflow.toml", f"[events]\nhub = 'redis://127.0.0.1:{silent_hub.getsockname()[1]}'\n")
        waiting = fox.flow_file({"name": "a", "nodes": {"new": {"kind": "wait", "event": "never"}}}, "a.yaml")
        with fox.spawn("run", waiting) as start, silent_hub.accept()[0] as request:
            other = {"name": "b", "nodes": {"b": {"kind": "transform", "transform": "passthrough"}}}
            assert fox.call("run", document=other, input="done")["output"] == "done"
            assert_unanswered(request)
            assert json.loads(start.communicate(timeout=PATIENCE)[0])["error"]["code"] == "EIO"
    assert fox.ok("flow", "show", "a") == stored


@pytest.mark.parametrize("again", ["flow.retry", "flow.fork"])
def test_a_local_run_stays_local_when_it_is_run_again(fox, again):
    nodes = {"check": command("test -e fixed"), "tell": {"kind": "emit", "event": "done", "needs": "check"}}
    fox.ok("flow", "apply", fox.flow_file({"nodes": nodes}))
    with socket.create_server(("127.0.0.1", 0)) as hub:
        fox.write("foxflow.toml", f"[events]\nhub = 'redis://127.0.0.1:{hub.getsockname()[1]}'\npatience = 0\n")
        fox.call("flow.start", flow="f", local=True, env=fox.env)
        fox.fails("EEXEC", "flow", "wait", "f")
        fox.write("fixed", "")
        assert fox.call(again, run="f", wait=True, env=fox.env)["run_state"] == "completed"
        hub.setblocking(False)
        with pytest.raises(BlockingIOError):
            hub.accept()


def test_an_ended_run_is_folded_once_for_many_reads(fox):
    run = fox.ok("run", fox.flow_file({"nodes": {"a": command("echo done")}}))["run_id"]
    fox.ok("daemon", "restart")
    status = fox.status(run)
    tamper(fox, "UPDATE plans SET plan = '[]'")
    assert fox.status(run) == status
    assert fox.call("flow.result", run=run, node="a") == "done"


def test_a_trigger_on_a_silent_hub_holds_up_no_other_flow(fox):
    with socket.create_server(("127.0.0.1", 0)) as silent_hub:
        silent_hub.settimeout(PATIENCE)
        fox.write("foxflow.toml", f"[events]\nhub = 'redis://127.0.0.1:{silent_hub.getsockname()[1]}'\n")
        listening = fox.flow_file({"name": "a", "triggers": [{"event": "never"}], "nodes": {"a": command("true")}})
        with fox.spawn("flow", "apply", listening) as apply, silent_hub.accept()[0] as request:
            assert fox.call("flow.apply", document={"name": "b", "nodes": {"b": command("true")}})["triggers"] == []
            assert_unanswered(request)
            apply.kill()


def test_gc_spares_the_run_that_a_start_under_way_is_to_reuse(fox):
    nodes = {"paid": command("echo ran >> paid", once=True), "w": {"kind": "wait", "event": "never", "needs": "paid"}}
    run = fox.start({"nodes": nodes})
    fox.reach(w="waiting")
    fox.ok("flow", "stop", run)
    with socket.create_server(("127.0.0.1", 0)) as silent_hub:
        silent_hub.settimeout(PATIENCE)
        fox.write("foxflow.toml", f"[events]\nhub = 'redis://127.0.0.1:{silent_hub.getsockname()[1]}'\n")
        with fox.spawn("flow", "retry", run) as retry, silent_hub.accept()[0]:
            assert fox.call("gc", keep=0)["runs"] == []
            retry.kill()


def test_a_damaged_run_is_one_row_of_the_overview(fox):
    damaged, sound = (fox.ok("run", fox.flow_file({"nodes": {"a": command("true")}}))["run_id"] for _ in range(2))
    tamper(fox, "UPDATE events SET facts = json_remove(facts, '$.usage') WHERE run_id = ?", damaged)
    rows = {run["run_id"]: run for run in fox.call("flow.overview")["ended"]}
    assert "lacks 'usage'" in rows[damaged]["error"]["message"]
    assert (rows[damaged]["usage"]["cost_usd"], rows[sound]["error"]) == (None, None)


def test_deleting_a_flow_removes_only_its_own_recordings(fox):
    run = fox.ok("run", fox.flow_file({"nodes": {"a": command("true")}}))["run_id"]
    own, other = (fox.write(f".foxflow/runs/{name}/a.cast", "") for name in (run, "of-another-database"))
    fox.ok("flow", "delete", "f")
    eventually(lambda: not own.exists())
    assert other.exists()
