import os
import sqlite3
from contextlib import closing

import pytest

from tests.workbench import command, eventually, held_until, is_alive

FLOW = {"nodes": {"a": command("echo done")}}


def tamper(fox, statement, *parameters):
    with closing(sqlite3.connect(fox.root / ".foxflow/flow.db")) as database, database:
        assert database.execute(statement, parameters).rowcount


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda fox, path: path.write_bytes(b"garbage" * 1000), "not a database; restore it"),
        (lambda fox, path: os.truncate(path, 5000), "malformed; restore it"),
        (lambda fox, path: tamper(fox, "PRAGMA user_version = 999"), "newer foxflow"),
    ],
    ids=["garbage", "truncated", "newer"],
)
def test_a_database_that_cannot_be_read_is_named_and_left_as_it_is(fox, damage, cause):
    fox.run(FLOW)
    fox.ok("daemon", "stop")
    path = fox.root / ".foxflow/flow.db"
    sound = path.read_bytes()
    damage(fox, path)
    damaged = path.read_bytes()
    assert cause in fox.fails("EIO", "flow", "list")["message"]
    assert cause in fox.run_fails("EIO", FLOW)["message"]
    assert path.read_bytes() == damaged
    path.write_bytes(sound)
    assert fox.ok("flow", "result", "f") == "done"


def test_a_damaged_row_spoils_only_its_own_run_or_flow(fox):
    runs = [fox.ok("run", fox.flow_file(FLOW))["run_id"] for _ in range(3)]
    tamper(fox, "UPDATE events SET facts = '{' WHERE run_id = ?", runs[0])
    tamper(fox, "UPDATE plans SET plan = '[]' WHERE run_id = ?", runs[1])
    tamper(fox, "UPDATE nodes SET config = '{'")
    fox.ok("daemon", "stop")  # it has the latest runs in memory
    for verb, run in [("logs", runs[0]), ("result", runs[0]), ("status", runs[1])]:
        assert f"{run} in flow.db is damaged" in fox.fails("EIO", "flow", verb, run)["message"]
    assert "'f' in flow.db is damaged" in fox.fails("EIO", "flow", "show", "f")["message"]
    assert fox.states(runs[2]) == {"a": "completed"}
    fox.ok("flow", "delete", "f")
    assert fox.run(FLOW) == "done"


def test_an_open_run_with_a_damaged_row_fails_and_the_others_go_on(fox):
    damaged = fox.start({"nodes": {"a": command("echo $$ > pid; sleep 1000")}})
    sound = fox.start({"name": "sound", "nodes": {"a": held_until("go", "echo done")}})
    pid = int(fox.line("pid"))
    tamper(fox, "UPDATE events SET kind = 'garbage' WHERE run_id = ? AND seq = 2", damaged)
    fox.ok("daemon", "restart")
    assert "is damaged" in fox.fails("EIO", "flow", "wait", damaged)["message"]
    eventually(lambda: not is_alive(pid))
    fox.write("go", "")
    assert fox.ok("flow", "wait", sound)["output"] == "done"
