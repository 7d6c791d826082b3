import os
import shutil
import subprocess

from tests.recovery.nodes import counted, held, started, starts
from tests.workbench import eventually, is_alive, script_agent


def interrupted(fox, fault, **keys):
    """Inflict a fault on a run that has finished `a`, is running `b`, and has not reached `c`."""
    nodes = {"a": counted(), "b": held("echo $WHO", needs=["a"], **keys), "c": counted("cat", needs=["b"])}
    fox.start({"nodes": nodes}, env={"WHO": "starter"})
    pid = started(fox, "b")
    fault()
    return pid


def test_a_run_comes_back_paused_and_resumes_with_the_callers_environment(fox, faults):
    interrupted(fox, faults.reboot)
    assert fox.ok("flow", "status", "f")["run_state"] == "paused"
    [pause] = fox.logs(event="run.paused")
    assert "reboot" in pause["envelope"]["meta"]["reason"]
    assert "foxflow flow resume" in pause["envelope"]["meta"]["reason"]
    fox.write("go", "")
    assert fox.ok("flow", "start", "f", "--wait", env={"WHO": "resumer"})["output"] == "resumer"
    assert starts(fox) == ["a", "b", "b", "c"]


def test_the_lost_attempt_does_not_count_against_retry(fox, faults):
    fox.start({"nodes": {"a": held("false", retry={"max_attempts": 2, "delay": 0})}})
    started(fox, "a")
    faults.reboot()
    fox.write("go", "")
    fox.fails("EEXEC", "flow", "start", "f", "--wait")
    assert starts(fox) == ["a", "a", "a"]


def test_a_once_node_fails_and_is_not_repeated(fox, faults):
    interrupted(fox, faults.reboot, once=True)
    fox.write("go", "")
    fox.fails("ELOST", "flow", "start", "f", "--wait")
    assert starts(fox) == ["a", "b"]


def test_an_agent_that_had_pushed_does_not_run_again(fox, faults):
    nodes = {"a": script_agent("note('refusal', push('kept')); wait_for('never')"), "b": held("cat", needs=["a"])}
    fox.start({"nodes": nodes})
    assert fox.line("refusal") == "null"
    faults.reboot()
    fox.write("go", "")
    assert fox.ok("flow", "start", "f", "--wait")["output"] == "kept"
    assert fox.nodes()["a"]["attempts"] == 1


def test_a_before_run_hook_that_was_lost_is_asked_again(fox, faults):
    fox.start(
        {"hooks": {"before_run": "echo >> asked; until [ -e go ]; do sleep 0.02; done"}, "nodes": {"a": counted()}}
    )
    fox.line("asked")
    faults.reboot()
    fox.ok("flow", "resume", "f")
    eventually(lambda: fox.line("asked") == "\n")
    assert starts(fox) == []
    fox.write("go", "")
    assert fox.ok("flow", "wait", "f")["run_state"] == "completed"


def test_orphans_are_ended_and_the_run_can_be_stopped(fox, faults):
    pid = interrupted(fox, faults.kill_both)
    assert fox.ok("flow", "stop", "f")["state"] == "stopped"
    assert not is_alive(pid)
    assert fox.ok("flow", "status", "f")["run_state"] == "canceled"
    assert starts(fox) == ["a", "b"]


def test_a_crash_and_a_second_reboot_while_paused_change_nothing(fox, faults):
    interrupted(fox, faults.reboot)
    journal = eventually(lambda: fox.logs(event="node.retrying") and fox.logs())
    for fault in (faults.kill_daemon, faults.reboot):
        fault()
        assert [entry for entry in fox.logs()[len(journal) :] if entry["event"] != "run.adopted"] == []
    fox.write("go", "")
    assert fox.ok("flow", "start", "f", "--wait", env={"WHO": "resumer"})["output"] == "resumer"
    assert starts(fox) == ["a", "b", "b", "c"]


def test_the_temporary_directory_may_have_been_emptied(fox, faults):
    sockets = os.path.dirname(fox.ok("daemon", "start")["socket"])
    interrupted(fox, faults.reboot)
    shutil.rmtree(sockets)
    fox.write("go", "")
    assert fox.ok("flow", "start", "f", "--wait", env={"WHO": "resumer"})["output"] == "resumer"


def test_dead_sockets_and_a_reused_pid_mislead_nothing(fox, faults):
    """foxflow keeps no pid on disk. The bystander's is put in the lock files, where other daemons keep theirs."""
    socket = fox.ok("daemon", "start")["socket"]
    interrupted(fox, faults.reboot)
    assert os.path.exists(socket)
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander:
        for lock in fox.root.glob(".foxflow/*.lock"):
            lock.write_text(f"{bystander.pid}\n")
        assert not fox.ok("daemon", "status")["running"]
        assert not fox.ok("daemon", "stop")["running"]
        assert fox.ok("daemon", "restart")["pid"] != bystander.pid
        fox.ok("flow", "stop", "f")
        assert bystander.poll() is None
