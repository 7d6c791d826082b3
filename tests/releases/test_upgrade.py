"""An upgrade in place from the last release, with its keeper and its processes still running."""

import compileall
import json
import shutil
import signal
import subprocess
import sys
import sysconfig
import tempfile
import venv
from pathlib import Path

import pytest

import foxflow
from tests.fakes import fake, install_fakes, repository, turns
from tests.releases.views import common_part, views
from tests.workbench import command, eventually, held_until, script_agent

RELEASE = "89cbd8a"
"""The commit of 0.1.0."""

KILLED_MIGRATION = """
import asyncio, os, sys
from foxflow.engine.location.claim import claimed
from foxflow.model.workspace import Workspace

allowed = int(sys.argv[2])

def count(event, arguments):
    global allowed
    if event == "os.rename" and ".new/" not in str(arguments[0]) and (allowed := allowed - 1) < 0:
        os.kill(os.getpid(), 9)

async def claim():
    async with claimed(Workspace(sys.argv[1])):
        pass

sys.addaudithook(count)
asyncio.run(claim())
"""


class Installation:
    """A virtual environment that holds the released foxflow, and borrows the libraries of this one."""

    def __init__(self, directory):
        git = ["git", "-C", Path(__file__).parents[2]]
        if subprocess.run([*git, "cat-file", "-e", RELEASE], capture_output=True).returncode:
            pytest.skip(f"the released commit {RELEASE} is not in this checkout's history")
        venv.create(directory, symlinks=True)
        [packages] = directory.glob("lib/python*/site-packages")
        (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
        archive = subprocess.check_output([*git, "archive", RELEASE, "foxflow"])
        subprocess.run(["tar", "-x", "-C", packages], input=archive, check=True)
        self._package = packages / "foxflow"
        compileall.compile_dir(self._package, quiet=1)
        self.program = (directory / "bin/python", "-P", "-m", "foxflow")

    def upgrade(self):
        shutil.rmtree(self._package)
        self._package.symlink_to(Path(foxflow.__file__).parent)


@pytest.fixture
def installation(fox, tmp_path):
    installation = Installation(tmp_path / "venv")
    fox.program = installation.program
    return installation


def upgrade_and_restart(fox, installation):
    """Return both daemons' statuses. Before this, a test uses commands only, since they are the release's own."""
    old = fox.ok("daemon", "status")
    installation.upgrade()
    new = fox.ok("daemon", "restart")
    assert (new["version"], new["pid"] == old["pid"]) == (foxflow.__version__, False)
    return old, new


def test_what_the_release_started_finishes_under_the_new_daemon(fox, installation, faults):
    git = repository(fox)
    install_fakes(fox)
    home, go = fox.home, fox.root / "go"
    count = f"echo $FOXFLOW_NODE_ID >> {home}/starts"
    begin = f"os.system('{count}'); wait_for('{go}')"
    nodes = {
        "terminal": script_agent(f"{begin}; assert push('pushed') is None"),
        "headless": fake(f"{begin}; push('verified')", verify="true"),
        "gate": {"kind": "gate", "input": "approved"},
        "command": command(f"{count}; echo before; {held_until(go)['run']}; echo after"),
        "worktree": command(f"echo one > new; {count}; {held_until(go)['run']}; echo two >> new", worktree=True),
    }
    nodes["later"] = script_agent(f"{begin}; push(data)", needs=list(nodes))
    fox.start({"nodes": nodes})
    started = ["command", "headless", "terminal", "worktree"]

    def starts():
        return sorted((home / "starts").read_text().split()) if (home / "starts").exists() else []

    eventually(lambda: starts() == started and fox.ok("flow", "status", "f")["gates"])
    then = views(fox)

    old, new = upgrade_and_restart(fox, installation)
    assert new["keeper_pid"] == old["keeper_pid"]
    then = json.loads(json.dumps(then).replace(f"{fox.root}/.foxflow/worktrees", f"{new['state']}/worktrees"))
    assert common_part(then, views(fox)) == then
    assert (fox.root / ".foxflow/flow.db").readlink().is_relative_to(fox.state_home)
    go.touch()
    fox.reach(**dict.fromkeys(started, "completed"), gate="waiting")

    faults.kill_daemon()  # the released keeper starts the next one
    fox.ok("flow", "answer", "f", "--node", "gate", "--approve")
    assert fox.ok("flow", "wait", "f")["output"] == {
        "terminal": "pushed",
        "headless": "verified",
        "gate": "approved",
        "command": "before\nafter",
        "worktree": "",
    }
    assert starts() == sorted([*started, "later"])
    assert len(turns(fox)["headless"]) == 1
    assert git("show", f"{fox.nodes()['worktree']['worktree']['branch']}:new") == "one\ntwo"


def test_the_releases_runs_open_whole_and_their_results_are_reused(fox, installation):
    install_fakes(fox)
    fox.write("notes.md", "Some notes.")
    cached = {
        "exec": command(["echo", "{{ inputs.word }}"], cache={"files": ["notes.md"]}),
        "terminal": script_agent("push('pushed')", cache=True),
        "headless": fake("push({'score': 1})", schema={"required": ["score"]}, cache=True),
        "transform": {"kind": "transform", "transform": "template", "template": "{{ 'x' * 2000 }}", "cache": True},
        "subflow": {"kind": "flow", "nodes": {"inner": command("cat", for_each=[1, 2])}, "cache": True},
    }
    flow = {"nodes": cached | {"plain": command("echo plain"), "last": command("cat fixed", needs=[*cached, "plain"])}}
    fox.run_fails("EEXEC", flow, "-i", "word=hello")
    then = views(fox)
    [released_run] = then["statuses"]

    upgrade_and_restart(fox, installation)
    assert common_part(then, views(fox)) == then
    results = fox.results(released_run)
    fox.write("fixed", "fixed")

    def sources():
        nodes = fox.nodes().items()
        return {label: (node["source"]["by"], node["source"]["run_id"]) for label, node in nodes if node.get("source")}

    assert fox.run(flow, "-i", "word=hello") == "fixed"
    assert sources() == dict.fromkeys(cached.keys() - {"headless"}, ("cache", released_run))
    assert {label: fox.results()[label] for label in cached} == {label: results[label] for label in cached}
    assert len(turns(fox)["headless"]) == 2  # the release's key did not cover its agent's entry in foxflow.toml

    assert fox.ok("flow", "retry", released_run, "--wait")["output"] == "fixed"
    assert (
        sources().items() >= dict.fromkeys(["exec", "terminal", "headless", "plain"], ("retry", released_run)).items()
    )


def test_a_run_has_its_callers_umask_under_the_releases_keeper(fox, installation):
    fox.start({"name": "held", "nodes": {"a": held_until("go")}}, umask=0o022)
    old, new = upgrade_and_restart(fox, installation)
    assert fox.run({"nodes": {"a": command("umask")}}, umask=0o077) == "0077"
    assert new["keeper_pid"] == old["keeper_pid"]


def start_at_a_gate_in_a_worktree(fox):
    inner = {"write": command("echo work >> new"), "gate": {"kind": "gate", "needs": "write"}}
    fox.start({"nodes": {"tree": {"kind": "flow", "nodes": inner, "worktree": True}}})
    eventually(lambda: fox.ok("flow", "status", "f")["gates"])


def finish_at_the_gate(fox, git):
    if fox.status()["run_state"] == "paused":
        fox.ok("flow", "resume", "f")
    fox.ok("flow", "answer", "f", "--node", "tree/gate", "--approve")
    fox.ok("flow", "wait", "f")
    assert git("show", f"{fox.nodes()['tree']['worktree']['branch']}:new") == "work"


def test_a_copy_of_a_released_workspace_goes_on_by_itself(fox, installation):
    git = repository(fox)
    start_at_a_gate_in_a_worktree(fox)
    original, copy = fox.root, fox.root.with_name("copy")
    subprocess.run(["cp", "-r", original, copy], check=True)
    installation.upgrade()
    fox.root = copy
    fox.ok("daemon", "start")
    finish_at_the_gate(fox, git)
    fox.ok("daemon", "stop")
    fox.root = original
    assert git("log", "--all", "--format=%s") == "Begin"
    fox.ok("daemon", "restart")
    finish_at_the_gate(fox, git)


def test_a_migration_that_is_killed_at_any_step_loses_nothing(fox, installation, faults):
    """Each daemon dies before one more of its renames, and the first that is left alone finds the run whole."""
    git = repository(fox)
    start_at_a_gate_in_a_worktree(fox)
    faults.reboot()
    installation.upgrade()
    kills = 0
    for allowed in (0, 1, 2, 1, 1, 2, 3):
        done = subprocess.run([sys.executable, "-c", KILLED_MIGRATION, fox.root, str(allowed)], env=fox.env)
        kills += done.returncode == -signal.SIGKILL
    assert kills >= 4
    fox.ok("daemon", "start")
    finish_at_the_gate(fox, git)
    assert (fox.state.parent, git("status", "--porcelain")) == (fox.state_home, "?? f.yaml")


def test_the_state_moves_to_another_disk_once_no_process_is_at_work(fox, installation, tmp_path):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as other_disk:
        if Path(other_disk).stat().st_dev == tmp_path.stat().st_dev:
            pytest.skip("/dev/shm is not another disk")
        git = repository(fox)
        fox.env["FOXFLOW_STATE_HOME"] = other_disk
        start_at_a_gate_in_a_worktree(fox)
        busy = fox.flow_file({"nodes": {"a": command(f"echo > began; {held_until('go', 'echo ok')['run']}")}}, "g.yaml")
        fox.ok("run", busy, "--detach")
        fox.line("began")
        assert upgrade_and_restart(fox, installation)[1]["state"] == str(fox.root / ".foxflow")
        assert "is still in" in fox.cli("doctor").stdout
        fox.write("go", "")
        assert fox.ok("flow", "wait", "g")["output"] == "ok"
        assert Path(fox.ok("daemon", "restart")["state"]).parent == Path(other_disk)
        finish_at_the_gate(fox, git)
        fox.close()
