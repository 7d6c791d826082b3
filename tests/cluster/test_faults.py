"""A fan-out over two workers gives what it gives here, whatever dies."""

import signal

import pytest

from tests.cluster.rig import held
from tests.workbench import eventually, is_alive

ITEMS = [{"z": number, "a": 2**60 + number} for number in range(6)]
FAN_OUT = {"each": held("cat", for_each=ITEMS, retry={"max_attempts": 3, "delay": 0})}


def assert_as_at_home(cluster):
    """The same file is run here as well, and the outputs are compared with their keys in order."""
    fox, starts = cluster.fox, cluster.fox.root / "starts"
    cluster.release()
    remote = fox.ok("flow", "wait", "f")["output"]
    remote_starts = cluster.starts()
    starts.unlink()
    fox.write("foxflow.toml", "[cluster]\nlocal = true\n")
    assert repr(remote) == repr(fox.run(cluster.flow(FAN_OUT))) == repr(ITEMS)
    assert {worker for _, worker, _ in cluster.starts()} == {"home"}
    return sorted(address for address, _, _ in remote_starts)


def test_a_killed_worker_loses_only_its_own_attempts(cluster, fox):
    fox.write("foxflow.toml", '[cluster]\nworker_timeout = "10s"\n')
    doomed = cluster.add("one", "two")
    run = fox.start(cluster.flow(FAN_OUT))
    lost = {address: int(pid) for address, worker, pid in cluster.started(4) if worker == "one"}
    assert len(lost) == 2
    doomed.process.kill()
    eventually(lambda: not doomed.processes())
    assert assert_as_at_home(cluster) == sorted([f"each.{index}" for index in range(6)] + list(lost))
    retries = {entry["node"]: entry["envelope"]["error"] for entry in fox.logs(run, "node.retrying")}
    for address in lost:
        assert (retries[address]["code"], retries[address]["details"]) == ("ELOST", {"worker": "one"})


def test_nothing_starts_twice_when_the_daemon_dies_and_then_its_machine(cluster, fox, faults):
    cluster.add("one", "two")
    fox.start(cluster.flow({"each": FAN_OUT["each"] | {"run": f"echo hello >&2; {FAN_OUT['each']['run']}"}}))
    assert {worker for _, worker, _ in cluster.started(4)} == {"one", "two"}
    cluster.logged('"hello"', 4)
    faults.kill_daemon()
    cluster.logged("attempt.sent", 6)
    faults.reboot()
    assert fox.ok("flow", "status", "f")["run_state"] == "paused"
    run = fox.ok("flow", "start", "f")["run_id"]
    assert assert_as_at_home(cluster) == [f"each.{index}" for index in range(6)]
    told = [entry["node"] for entry in fox.logs(run, "node.progress") if entry["envelope"]["data"]["text"] == "hello"]
    assert len(told) == len(set(told))


def test_results_wait_for_a_server_that_restarts(cluster, fox, server):
    fox.write("foxflow.toml", '[cluster]\nworker_timeout = "5m"\n')
    cluster.add("one", "two")
    fox.start(cluster.flow(FAN_OUT))
    pids = [int(pid) for _, _, pid in cluster.started(4)]
    server.kill()
    try:
        cluster.release()
        eventually(lambda: not any(map(is_alive, pids)))
        cluster.logged("cannot be reached")
        assert "Connection refused" in fox.run_fails("EIO", cluster.flow(FAN_OUT), "--concurrent")["message"]
    finally:
        server.start()
    assert assert_as_at_home(cluster) == [f"each.{index}" for index in range(6)]


def test_a_late_result_is_ignored_and_its_files_are_kept(cluster, fox, git, tmp_path):
    fox.write("foxflow.toml", '[cluster]\nremote = "origin"\nworker_timeout = "8s"\n')
    frozen = cluster.add("frozen", slots=1, clone=tmp_path / "origin.git")
    signing = held('echo "$WORKER" | tee signed', worktree=True, retry={"max_attempts": 5, "delay": 0})
    fox.start(cluster.flow({"it": signing}))
    [[_, _, pid]] = cluster.started(1)
    frozen.process.send_signal(signal.SIGSTOP)
    try:
        cluster.add("fresh", clone=tmp_path / "origin.git")
        cluster.release()
        assert fox.ok("flow", "wait", "f")["output"] == "fresh"
    finally:
        frozen.process.send_signal(signal.SIGCONT)
    assert not is_alive(int(pid))
    frozen.says("stays in")
    assert [each.read_text() for each in frozen.root.glob(".foxflow/worktrees/*/it/signed")] == ["frozen\n"]
    assert fox.results() == {"it": "fresh"}


@pytest.mark.parametrize("signals", [1, 2])
def test_a_worker_finishes_what_it_has_unless_it_is_told_twice(cluster, fox, signals):
    worker = cluster.add("one")
    fox.start(cluster.flow({"first": held("echo done"), "second": held(needs="first")}))
    [[_, _, pid]] = cluster.started(1)
    worker.process.send_signal(signal.SIGTERM if signals == 2 else signal.SIGHUP)
    worker.says("finishing 1 running")
    if signals == 2:
        worker.process.terminate()
        assert "told to stop at once" in fox.fails("ELOST", "flow", "wait", "f")["message"]
    else:
        cluster.release()
        cluster.logged("attempt.sent", 2)
        assert fox.states() == {"first": "completed", "second": "waiting"}
    assert (worker.process.wait(), is_alive(int(pid)), len(cluster.starts())) == (0, False, 1)
