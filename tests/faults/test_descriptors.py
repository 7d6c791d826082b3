"""Work that a low `ulimit -n` has no room for waits."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.workbench import FOXFLOW, command, eventually, held_until


def limit_descriptors(fox, limit):
    fox.program = ("/bin/sh", "-c", f'ulimit -n {limit} && exec "$@"', "sh", FOXFLOW)


def fan_out(node, count):
    return {"max_parallel": count, "nodes": {"a": node | {"for_each": list(range(count))}}}


def test_150_commands_at_once_all_complete(fox):
    limit_descriptors(fox, 256)
    assert fox.run(fan_out(command("echo out; echo err >&2; sleep 1"), 150)) == ["out"] * 150


@pytest.mark.parametrize(
    "node",
    [
        command("echo out; echo err >&2; sleep 0.5"),
        {"kind": "agent", "cli_cmd": "sh -c 'echo out; sleep 0.5'", "prompt": "Go.", "output_mode": "session_summary"},
    ],
    ids=["pipes", "terminals"],
)
def test_runs_that_together_need_more_than_the_keeper_has_all_complete(fox, node):
    limit_descriptors(fox, 128)
    fox.ok("flow", "apply", fox.flow_file(fan_out(node, 12)))
    runs = [fox.call("flow.start", flow="f", concurrent=True)["run_id"] for _ in range(5)]
    assert [len(fox.call("flow.wait", run=run)["output"]) for run in runs] == [12] * 5


def test_a_start_that_is_waiting_can_be_stopped_and_outlasts_its_daemon(fox):
    limit_descriptors(fox, 128)
    fox.ok(
        "flow",
        "apply",
        fox.flow_file(fan_out(command(f"echo $FOXFLOW_RUN_ID >> began; {held_until('go')['run']}"), 12)),
    )
    *runs, last = [fox.call("flow.start", flow="f", concurrent=True)["run_id"] for _ in range(4)]
    eventually(lambda: len(fox.logs(last, "node.started")) >= 12)
    fox.ok("flow", "stop", last)
    fox.ok("daemon", "restart")
    fox.write("go", "")
    for run in runs:
        fox.call("flow.wait", run=run)
    assert sorted((fox.root / "began").read_text().split()) == sorted(runs * 12)


def test_clients_that_wait_leave_the_daemon_the_descriptors_for_its_work(fox):
    limit_descriptors(fox, 128)
    nodes = {"gate": {"kind": "gate"}, "a": command("seq 3", needs="gate", parse="lines")}
    run = fox.start({"nodes": nodes})
    with ThreadPoolExecutor(150) as threads:
        waits = [threads.submit(fox.call, "flow.wait", run=run) for _ in range(150)]
        fox.ok("flow", "answer", run, "--node", "gate", "--approve")
        assert [wait.result()["output"] for wait in waits] == [["1", "2", "3"]] * 150
