from foxflow.engine.scheduler.interruptions import MOST_LOST_KEEPERS
from tests.recovery.nodes import counted, held, started, starts
from tests.workbench import command, eventually, is_alive


def test_a_once_node_is_lost_and_leaves_no_orphans(fox, faults):
    fox.start({"nodes": {"a": command("setsid sleep 600 & echo $$ $! > pids; wait", once=True)}})
    pids = map(int, fox.line("pids").split())
    faults.kill_keeper()
    fox.fails("ELOST", "flow", "wait", "f")
    assert not any(map(is_alive, pids))


def test_other_work_runs_again_with_the_runs_environment_once_the_old_process_is_gone(fox, faults):
    nodes = {"a": counted(), "b": held("echo $WHO", needs=["a"])}
    fox.ok("daemon", "start")
    fox.start({"nodes": nodes}, env={"WHO": "starter"})
    pid = started(fox, "b")
    faults.kill_keeper()
    eventually(lambda: starts(fox) == ["a", "b", "b"])
    assert not is_alive(pid)
    faults.kill_daemon()
    fox.write("go", "")
    assert fox.ok("flow", "wait", "f")["output"] == "starter"
    assert [entry["envelope"]["error"]["code"] for entry in fox.logs(event="node.retrying")] == ["ELOST"]
    assert starts(fox) == ["a", "b", "b"]


def test_work_that_ends_its_keeper_every_time_fails_in_the_end(fox):
    fox.run_fails("ELOST", {"nodes": {"a": counted("kill -KILL $PPID")}})
    assert len(starts(fox)) == MOST_LOST_KEEPERS + 1
