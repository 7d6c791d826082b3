import json
from datetime import datetime

import psutil
import pytest

from tests.chaos.orders import Order, Orders
from tests.recovery.nodes import counted, held, started, starts
from tests.workbench import PATIENCE, eventually, is_alive

DEADLINE = 4


def test_mid_loop_the_keeper_brings_a_daemon_back_unasked(fox, faults):
    second_waits = '[ "$FOXFLOW_NODE_ID" != a.2 ] || until [ -e go ]; do sleep 0.02; done'
    fox.start({"nodes": {"a": counted(f"{second_waits}; echo $FOXFLOW_NODE_ID", repeat={"max": 3})}})
    started(fox, "a.2")
    faults.kill_daemon()
    fox.write("go", "")
    started(fox, "a.3")
    assert fox.ok("flow", "wait", "f")["output"] == "a.3"
    assert starts(fox) == ["a.1", "a.2", "a.3"]


def test_mid_fan_out_running_items_keep_their_slots(fox, faults):
    fox.start({"max_parallel": 2, "nodes": {"a": held("cat", for_each=["w", "x", "y", "z"])}})
    pids = [started(fox, "a.0"), started(fox, "a.1")]
    faults.kill_daemon()
    assert [entry["node"] for entry in fox.logs(event="node.started") if entry["attempt"]] == ["a.0", "a.1"]
    assert all(map(is_alive, pids))
    fox.write("go", "")
    assert fox.ok("flow", "wait", "f")["output"] == ["w", "x", "y", "z"]
    assert starts(fox) == ["a.0", "a.1", "a.2", "a.3"]


@pytest.mark.parametrize(
    ("node", "begins", "ends"),
    [
        (counted("false", retry={"max_attempts": 2, "delay": DEADLINE}), "node.retrying", "node.started"),
        ({"kind": "gate", "timeout": DEADLINE}, "node.started", "node.errored"),
        ({"kind": "wait", "duration": DEADLINE}, "node.started", "node.completed"),
    ],
    ids=["retry", "gate", "wait"],
)
def test_a_deadline_is_not_cut_short(fox, faults, node, begins, ends):
    fox.start({"nodes": {"a": node}})
    eventually(lambda: fox.logs(event=begins))
    faults.kill_daemon()
    fox.cli("flow", "wait", "f")
    assert _times(fox, ends)[-1] - _times(fox, begins)[0] >= DEADLINE - 0.01


@pytest.mark.parametrize(
    ("node", "begins", "ends"),
    [
        (counted("false", retry={"max_attempts": 2, "delay": "1h"}), "node.retrying", "node.errored"),
        ({"kind": "gate", "timeout": "1h"}, "node.waiting", "node.errored"),
        ({"kind": "wait", "duration": "1h"}, "node.waiting", "node.completed"),
    ],
    ids=["retry", "gate", "wait"],
)
def test_a_deadline_that_passed_without_a_daemon_is_due_at_once(fox, faults, node, begins, ends):
    """The first daemon's clock is an hour slow. A successor that began the hour again would outlast the test."""
    slow = fox.write("slow", "")
    clock = f"import os, time\nif os.path.exists({str(slow)!r}): time.time = lambda now=time.time: now() - 3600\n"
    fox.env["PYTHONPATH"] = str(fox.write("site/sitecustomize.py", clock).parent)
    fox.start({"nodes": {"a": node}})
    eventually(lambda: fox.logs(event=begins))
    slow.unlink()
    faults.kill_daemon()
    eventually(lambda: fox.logs(event=ends))


def test_a_gate_is_asked_once_and_can_still_be_answered(fox, faults):
    fox.start({"nodes": {"a": counted("echo draft"), "approve": {"kind": "gate", "needs": ["a"]}}})
    fox.reach(approve="waiting")
    faults.kill_daemon()
    fox.ok("flow", "answer", "f", "--node", "approve", "--approve")
    assert fox.ok("flow", "wait", "f")["output"] == "draft"
    assert (len(fox.logs(event="node.waiting")), starts(fox)) == (1, ["a"])


def test_run_wait_and_follow_survive_a_crash(fox, faults):
    run = fox.spawn("run", fox.flow_file({"nodes": {"a": held("echo done")}}))
    started(fox, "a")
    wait, follow = fox.spawn("flow", "wait", "f"), fox.spawn("flow", "logs", "f", "--follow")
    first = follow.stdout.readline()
    for _ in range(2):
        fox.ok("daemon", "start")
        eventually(lambda: all(psutil.Process(client.pid).net_connections("unix") for client in (run, wait)))
        faults.kill_daemon()
    fox.write("go", "")
    for client in (run, wait):
        assert json.loads(client.communicate(timeout=PATIENCE)[0])["data"]["output"] == "done"
    with follow:
        assert [json.loads(line) for line in (first, *follow.stdout)] == fox.ok("flow", "logs", "f")["logs"]
    assert (len(fox.ok("flow", "runs")["runs"]), starts(fox)) == (1, ["a"])


def test_a_push_whose_reply_is_lost_does_not_answer_the_next_round_too(fox):
    orders = Orders(fox, [Order("push.committed")])
    fox.start({"nodes": {"a": {"kind": "agent", "agent": "external", "repeat": {"max": 2}}}})
    eventually(lambda: fox.logs(event="node.waiting"))
    fox.ok("flow", "output", "f", "--node", "a", "--data", 1)
    assert not orders.pending()
    assert [entry["node"] for entry in fox.logs(event="node.pushed")] == ["a.1"]


def _times(fox, event):
    return [datetime.fromisoformat(entry["envelope"]["meta"]["ts"]).timestamp() for entry in fox.logs(event=event)]
