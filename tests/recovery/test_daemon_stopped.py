import subprocess
import sys

import psutil

from foxflow import __version__
from tests.recovery.nodes import counted, held, started, starts
from tests.workbench import eventually, is_alive, script_agent


def test_restart_leaves_processes_running(fox):
    fox.start({"nodes": {"a": held("echo done")}})
    pid, old = started(fox, "a"), fox.ok("daemon", "status")
    new = fox.ok("daemon", "restart")
    assert new["pid"] != old["pid"]
    assert new["keeper_pid"] == old["keeper_pid"]
    assert is_alive(pid)
    fox.write("go", "")
    assert (fox.ok("flow", "wait", "f")["output"], starts(fox)) == ("done", ["a"])


def test_a_push_brings_the_daemon_back_and_not_as_the_agents_child(fox):
    source = "note('began', 1); wait_for('go'); note('refusal', push('done')); wait_for('leave')"
    fox.start({"nodes": {"a": script_agent(source)}})
    fox.line("began")
    keeper_pid = fox.ok("daemon", "stop")["keeper_pid"]
    fox.write("go", "")
    assert fox.line("refusal") == "null"
    assert psutil.Process(fox.ok("daemon", "status")["pid"]).ppid() == keeper_pid
    fox.write("leave", "")
    assert fox.ok("flow", "wait", "f")["output"] == "done"


def test_a_timer_brings_the_daemon_back(fox):
    fox.start({"nodes": {"pause": {"kind": "wait", "duration": "4s"}, "a": counted(needs=["pause"])}})
    eventually(lambda: fox.logs(event="node.waiting"))
    fox.ok("daemon", "stop")
    started(fox, "a")


def test_an_idle_timeout_brings_the_daemon_back(fox):
    source = "note('pid', os.getpid()); wait_for('never')"
    fox.start({"nodes": {"a": script_agent(source, idle_timeout="4s")}})
    pid = int(fox.line("pid"))
    fox.ok("daemon", "stop")
    eventually(lambda: not is_alive(pid))
    fox.fails("ETIMEOUT", "flow", "wait", "f")


def test_an_attempt_whose_process_has_not_started_brings_the_daemon_back(fox):
    """With its evaluators frozen, the daemon leaves while it is still rendering the node's settings."""
    node = counted(needs=["approve"], env={"RUN": "{{ run.id }}"})
    fox.start({"nodes": {"approve": {"kind": "gate", "prompt": "{{ run.id }}?"}, "a": node}})
    fox.reach(approve="waiting")
    for child in psutil.Process(fox.ok("daemon", "status")["pid"]).children():
        if "foxflow.keeper" not in child.cmdline():
            child.suspend()
    fox.ok("flow", "answer", "f", "--node", "approve", "--approve")
    fox.ok("daemon", "stop")
    started(fox, "a")


def test_a_daemon_of_another_version_is_named_and_can_be_replaced(fox):
    fox.flow_file({"nodes": {"a": held("echo done")}})
    for replace in ("restart", "stop"):
        _start_old_daemon(fox)
        message = fox.fails("ESTATE", "flow", "list")["message"]
        assert all(part in message for part in ("0.0.0", __version__, "foxflow daemon restart"))
        assert fox.ok("daemon", "status")["version"] == "0.0.0"
        fox.ok("daemon", replace)
        fox.ok("run", "f.yaml", "--detach", "--concurrent")
        assert fox.ok("daemon", "status")["version"] == __version__
    fox.write("go", "")
    for run in fox.ok("flow", "runs")["runs"]:
        assert fox.ok("flow", "wait", run["run_id"])["output"] == "done"
    assert starts(fox) == ["a", "a"]


def _start_old_daemon(fox):
    fox.ok("daemon", "start")
    if fox.ok("flow", "runs")["runs"]:
        started(fox, "a")
    fox.ok("daemon", "stop")
    source = "import foxflow, runpy; foxflow.__version__ = '0.0.0'; runpy.run_module('foxflow.daemon', {}, '__main__')"
    daemon = subprocess.Popen([sys.executable, "-c", source, fox.root], env=fox.env, stdout=subprocess.PIPE)
    daemon.returncode = 0  # `daemon stop` waits for it
    with daemon.stdout:
        assert daemon.stdout.read() == b"null"
