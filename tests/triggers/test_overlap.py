import os
import signal
import sqlite3
from contextlib import closing

from foxflow.daemon.triggers.queue import MAX_QUEUED
from tests.triggers.rig import hook, post
from tests.workbench import eventually, held_until, is_alive

HELD = {"nodes": {"hold": held_until("go")}, "output": "{{ inputs.trigger.body }}"}


def test_skipping_and_a_bounded_queue(rig):
    rig.configure_webhooks(per_minute=1000)
    skipping, queueing = (each["url"] for each in rig.apply(hook(overlap="skip"), hook("q"), concurrency=2, **HELD))
    assert [post(skipping).status_code for _ in range(2)] == [202, 202]
    rig.call("flow.pause", run="f")
    assert post(skipping).status_code == 409
    assert {post(queueing).json()["data"]["state"] for _ in range(MAX_QUEUED)} == {"queued"}
    assert post(queueing).status_code == 503
    assert [run["run_state"] for run in rig.runs()] == ["paused", "paused"]
    full = rig.triggers()[1]
    assert (full["queued"], full["last_error"]["code"]) == (MAX_QUEUED, "ELIMIT")
    assert rig.call("trigger.disable", flow="f", number=2)["triggers"][1]["queued"] == 0


def test_the_queue_survives_a_crash_in_order(rig):
    rig.configure_webhooks()
    url = rig.apply(hook(), **HELD)[0]["url"]
    assert [post(url, content=text).json()["data"]["state"] for text in "abc"] == ["started", "queued", "queued"]
    os.kill(pid := rig.call("daemon.status")["pid"], signal.SIGKILL)
    eventually(lambda: not is_alive(pid))
    rig.fox.write("go", "")
    assert rig.outputs(3) == ["a", "b", "c"]


def test_a_firing_whose_run_began_just_before_a_crash_starts_no_other(rig):
    rig.configure_webhooks()
    started = post(rig.apply(hook(wait=100))[0]["url"]).json()["data"]["run_id"]
    rig.fox.ok("daemon", "stop")
    with closing(sqlite3.connect(rig.workspace.path("flow.db"))) as database, database:
        database.execute("UPDATE firings SET state = 'queued', run_id = NULL, data = '{}'")
    rig.fox.ok("daemon", "start")
    assert eventually(lambda: rig.triggers()[0]["last_firing"]["run_id"]) == started
    assert len(rig.runs()) == 1
