"""What happens to a workspace on an ordinary day: it is cleaned, searched, renamed, copied and deleted."""

import json
import shutil
import subprocess
import sysconfig
import tempfile
import venv
from pathlib import Path

import psutil
import pytest

from tests.fakes import repository
from tests.workbench import command, eventually, held_until, is_alive, script_agent

GATE = {"kind": "gate", "input": "approved"}


def counted(fox, then="true"):
    """A command that notes each of its starts, outside the workspace."""
    return f"echo $FOXFLOW_NODE_ID >> {fox.home}/starts; {then}"


def starts(fox):
    return (fox.home / "starts").read_text().split()


def rename(fox, name="renamed"):
    fox.root = fox.root.rename(fox.root.with_name(name))


def stop_everything(fox, faults):
    faults.reboot()
    eventually(lambda: not fox.processes())


@pytest.mark.parametrize(
    "accident",
    [
        "git clean -ffdx",
        "git stash -a",
        "git stash -a && foxflow flow runs && git stash pop",
        "grep -rl getUser . | xargs sed -i s/getUser/x/g",
        "find . -name .git -prune -o -type f -print | xargs sed -i s/getUser/x/g",
        "rm -r .foxflow",
    ],
)
def test_nothing_that_an_agent_does_to_the_tree_reaches_the_state(fox, accident):
    repository(fox)
    fox.write("code.js", "getUser()")
    agent = script_agent(f"assert os.system({accident!r}) == 0; assert push('pushed') is None", needs="first")
    nodes = {"first": command("echo getUser", worktree=True), "agent": agent | {"prompt": "Rename getUser."}}
    nodes["last"] = command("cat", needs="agent")
    assert fox.run({"nodes": nodes}) == "pushed"
    fox.ok("daemon", "restart")
    assert fox.results()["first"] == "getUser"
    assert (fox.root / ".foxflow/flow.db").samefile(fox.state / "flow.db")
    assert list(fox.root.glob(".foxflow/worktrees/*/first/.git"))


def test_a_workspace_without_its_marker_is_found_from_a_subdirectory(fox, faults):
    run = fox.start({"nodes": {"gate": GATE}})
    stop_everything(fox, faults)
    shutil.rmtree(fox.root / ".foxflow")
    rename(fox)
    (below := fox.root / "src/deep").mkdir(parents=True)
    assert [each["run_id"] for each in fox.ok("flow", "runs", cwd=below)["runs"]] == [run]
    assert (fox.root / ".foxflow/flow.db").is_file()
    assert not (below / ".foxflow").exists()


def test_a_command_in_a_worktree_finds_the_workspace(fox):
    repository(fox)
    fox.run({"nodes": {"a": command("true", worktree=True)}})
    assert fox.ok("flow", "list", cwd=fox.nodes()["a"]["worktree"]["path"])["flows"][0]["name"] == "f"


def test_a_file_in_the_place_of_a_link_is_set_aside(fox):
    fox.ok("flow", "create", "--name", "f")
    fox.ok("daemon", "stop")
    (fox.root / ".foxflow/flow.db").unlink()
    fox.write(".foxflow/flow.db", "mine")
    assert len(fox.ok("flow", "list")["flows"]) == 1
    assert [path.read_text() for path in fox.root.glob(".foxflow/flow.db.*.old")] == ["mine"]


@pytest.mark.parametrize("daemon", ["running", "stopped", "rebooted"])
def test_a_renamed_workspace_keeps_its_runs_and_they_go_on(fox, faults, daemon):
    git = repository(fox)
    inner = {"write": command(counted(fox, "echo work > new")), "gate": GATE | {"needs": "write"}}
    nodes = {"tree": {"kind": "flow", "nodes": inner, "worktree": True}, "where": command("pwd", needs="tree")}
    run = fox.start({"nodes": nodes})
    eventually(lambda: fox.status()["gates"])
    {"running": lambda: None, "stopped": lambda: fox.ok("daemon", "stop"), "rebooted": faults.reboot}[daemon]()
    old = fox.root
    rename(fox)
    old.mkdir()
    if daemon == "rebooted":
        fox.ok("flow", "resume", run)
    fox.ok("flow", "answer", run, "--node", "tree/gate", "--approve")
    assert fox.ok("flow", "wait", run)["output"] == str(fox.root)
    assert git("show", f"{fox.nodes()['tree']['worktree']['branch']}:new") == "work"
    assert starts(fox) == ["tree/write"]
    assert fox.ok("flow", "list", cwd=old) == {"flows": []}


@pytest.mark.parametrize("is_stopped", [False, True], ids=["running", "stopped"])
def test_an_agent_pushes_to_a_workspace_that_was_renamed_under_it(fox, is_stopped):
    go, done = fox.home / "go", fox.home / "done"
    agent = script_agent(f"os.system({counted(fox)!r}); wait_for('{go}'); assert push('pushed') is None")
    fox.start({"nodes": {"agent": agent, "next": command(f"pwd > {done}", needs="agent")}})
    eventually((fox.home / "starts").exists)
    if is_stopped:
        fox.ok("daemon", "stop")
    rename(fox)
    go.touch()
    assert fox.line(done) == str(fox.root)  # no command has been run there
    assert (fox.results()["agent"], starts(fox)) == ("pushed", ["agent"])


@pytest.mark.parametrize("is_stopped", [False, True], ids=["running", "stopped"])
def test_a_run_goes_on_when_a_rename_moves_foxflows_python_and_a_functions_file(fox, is_stopped):
    venv.create(fox.root / ".venv", symlinks=True)
    (packages,) = fox.root.glob(".venv/lib/*/site-packages")
    (packages / "outer.pth").write_text(f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})")
    start = [fox.root / ".venv/bin/python", "-m", "foxflow", "daemon", "start"]
    subprocess.run(start, cwd=fox.root, env=fox.env, check=True, capture_output=True)
    file = fox.write("tools.py", "import foxflow\n@foxflow.skill\ndef note(path): open(path, 'w').write('done\\n')")
    go, done = fox.home / "go", fox.home / "done"
    first = command(counted(fox, held_until(go, f"printf {done}")["run"]))
    fox.start({"nodes": {"first": first, "note": {"kind": "skill", "function": f"{file}:note", "needs": "first"}}})
    eventually((fox.home / "starts").exists)
    if is_stopped:
        fox.ok("daemon", "stop")
    rename(fox)
    go.touch()
    assert (fox.line(done), starts(fox)) == ("done", ["first"])


def test_a_command_that_waits_follows_a_rename(fox):
    go = fox.home / "go"
    with fox.spawn(
        "run", fox.flow_file({"nodes": {"a": command(counted(fox, held_until(go, "echo ok")["run"]))}})
    ) as run:
        eventually((fox.home / "starts").exists)
        rename(fox)
        eventually(lambda: "is now at" in (fox.state / "daemon.log").read_text())
        go.touch()
        assert json.loads(run.stdout.read())["data"]["output"] == "ok"


def test_a_worktrees_submodule_works_after_a_rename(fox):
    git = repository(fox)
    git("clone", "--quiet", ".", str(fox.home / "library"))
    git("-c", "protocol.file.allow=always", "submodule", "--quiet", "add", str(fox.home / "library"), "library")
    git("commit", "--quiet", "--message", "Add a submodule")
    fetch = command("git -c protocol.file.allow=always submodule --quiet update --init")
    inner = {"fetch": fetch, "gate": GATE | {"needs": "fetch"}}
    inner["look"] = command("git -C library status --porcelain && git -C library rev-parse --show-prefix", needs="gate")
    fox.start({"nodes": {"tree": {"kind": "flow", "nodes": inner, "worktree": True}}})
    eventually(lambda: fox.status()["gates"])
    rename(fox)
    fox.ok("flow", "answer", "f", "--node", "tree/gate", "--approve")
    assert fox.ok("flow", "wait", "f")["output"] == ""


@pytest.mark.parametrize("options", ["-r", "-a", "-rL"])
def test_a_copy_starts_afresh_and_leaves_the_original_alone(fox, options):
    repository(fox)
    flow = {"nodes": {"a": command(counted(fox, held_until(fox.home / "go", "pwd")["run"]), worktree=True)}}
    run = fox.start(flow)
    eventually((fox.home / "starts").exists)
    subprocess.run(["cp", options, fox.root, copy := fox.root.with_name("copy")], check=True)
    assert fox.ok("daemon", "status", cwd=copy)["state"] is None
    fox.fails("ENOTFOUND", "flow", "start", "f", cwd=copy)
    (fox.home / "go").touch()
    in_copy, in_original = fox.run(flow, cwd=copy), fox.ok("flow", "wait", run)["output"]
    assert Path(in_copy).is_relative_to(fox.ok("daemon", "stop", cwd=copy)["state"])
    assert Path(in_original).is_relative_to(fox.state)
    assert not Path(in_copy).is_relative_to(fox.state)
    assert len(fox.ok("flow", "runs")["runs"]) == 1


def test_a_copy_does_not_take_the_state_of_an_original_that_was_renamed(fox, faults):
    fox.ok("flow", "create", "--name", "f")
    stop_everything(fox, faults)
    rename(fox)
    shutil.copytree(fox.root, copy := fox.root.with_name("copy"), symlinks=True)
    assert fox.ok("daemon", "status", cwd=copy)["state"] is None
    assert len(fox.ok("flow", "list")["flows"]) == 1


def test_a_copy_does_not_take_the_state_of_an_original_that_was_moved_out_of_sight(fox, faults):
    fox.ok("flow", "create", "--name", "f")
    stop_everything(fox, faults)
    shutil.copytree(fox.root, copy := fox.root.with_name("copy"), symlinks=True)
    (archive := fox.home / "archive").mkdir()
    fox.root = fox.root.rename(archive / "moved")
    assert "is a copy of" in fox.fails("ESTATE", "flow", "list", cwd=copy)["message"]
    assert len(fox.ok("flow", "list")["flows"]) == 1
    assert fox.ok("daemon", "status", cwd=copy)["state"] is None


def test_a_copy_in_the_place_of_its_original_has_the_runs(fox, faults):
    fox.ok("flow", "create", "--name", "f")
    stop_everything(fox, faults)
    shutil.copytree(fox.root, copy := fox.root.with_name("copy"), symlinks=True)
    shutil.rmtree(fox.root)
    copy.rename(fox.root)
    assert len(fox.ok("flow", "list")["flows"]) == 1


def test_a_move_to_another_disk_keeps_the_runs(fox, faults):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as other_disk:
        if Path(other_disk).stat().st_dev == fox.root.stat().st_dev:
            pytest.skip("/dev/shm is not another disk")
        fox.ok("flow", "create", "--name", "f")
        stop_everything(fox, faults)
        moved = shutil.move(fox.root, other_disk)
        fox.root.mkdir()
        assert len(fox.ok("flow", "list", cwd=moved)["flows"]) == 1
        fox.ok("daemon", "stop", cwd=moved)


def test_a_command_in_a_backup_of_the_state_does_not_make_that_the_state(fox, faults):
    fox.ok("flow", "create", "--name", "f")
    stop_everything(fox, faults)
    state = fox.state
    subprocess.run(["cp", "-a", state, backup := fox.home / "backup"], check=True)
    assert fox.ok("daemon", "start", cwd=backup)["state"] == str(state)
    assert (fox.root / ".foxflow/flow.db").samefile(state / "flow.db")


@pytest.mark.parametrize(
    "damage", [{"root": 5}, {"identity": [1e999, 0]}, {"former_roots": [None]}, {"worktrees_know": []}]
)
def test_a_damaged_record_is_named_and_troubles_no_other_workspace(fox, faults, damage):
    fox.ok("daemon", "start")
    stop_everything(fox, faults)
    whole = (record := fox.state / "foxflow-workspace.json").read_text()
    record.write_text(json.dumps(json.loads(whole) | damage))
    assert "is damaged" in fox.fails("EIO", "flow", "list")["message"]
    assert fox.ok("gc", "--gone", cwd=fox.home)["workspaces"] == []
    record.write_text(whole)


def test_a_new_project_in_the_place_of_a_deleted_one_starts_afresh(fox, faults):
    fox.ok("flow", "create", "--name", "f")
    stop_everything(fox, faults)
    shutil.rmtree(fox.root)
    fox.root.mkdir()
    assert fox.ok("flow", "list") == {"flows": []}


def test_state_that_is_missing_is_an_error_until_it_is_found_or_given_up(fox, faults):
    fox.ok("flow", "create", "--name", "f")
    stop_everything(fox, faults)
    state, elsewhere = fox.state, fox.state_home.rename(fox.home / "elsewhere")
    assert f"should be in {state}" in fox.fails("EIO", "flow", "list")["message"]
    assert f"should be in {state}" in fox.cli("doctor").stdout
    assert len(fox.ok("flow", "list", env={"FOXFLOW_STATE_HOME": str(elsewhere)})["flows"]) == 1
    stop_everything(fox, faults)
    (fox.state / "flow.db").unlink()
    assert "flow.db should be there" in fox.fails("EIO", "flow", "list")["message"]
    shutil.rmtree(elsewhere)
    shutil.rmtree(fox.root / ".foxflow")
    assert fox.ok("flow", "list") == {"flows": []}


@pytest.mark.parametrize("variable", ["XDG_STATE_HOME", "FOXFLOW_STATE_HOME"])
def test_the_state_home_follows_the_environment(fox, variable):
    state = Path(fox.ok("daemon", "start", env={variable: str(fox.home / "chosen")})["state"])
    assert state.parent == fox.home / ("chosen/foxflow" if variable == "XDG_STATE_HOME" else "chosen")
    assert fox.ok("daemon", "stop")["state"] == str(state)  # the marker leads there without the variable


def test_a_state_home_that_cannot_be_used_is_named(fox):
    unusable = str(fox.write("file", "") / "state")
    assert "FOXFLOW_STATE_HOME" in fox.fails("EIO", "daemon", "start", env={"FOXFLOW_STATE_HOME": unusable})["message"]
    assert "absolute" in fox.fails("EARG", "daemon", "start", env={"FOXFLOW_STATE_HOME": "state"})["message"]
    assert not (fox.root / ".foxflow").exists()


def test_nothing_is_acknowledged_into_a_file_that_has_been_deleted(fox):
    run = fox.start({"nodes": {"a": {"kind": "agent", "agent": "external"}}})
    fox.reach(a="waiting")
    daemon = fox.ok("daemon", "status")["pid"]
    (fox.state / "flow.db-wal").unlink()
    assert "flow.db-wal" in fox.fails("EIO", "flow", "output", "f", "--node", "a", "--data", "1")["message"]
    eventually(lambda: not is_alive(daemon))
    assert fox.status()["run_id"] == run  # on its way out, SQLite has saved what the file held


def test_deleting_a_workspace_ends_its_processes_and_gc_removes_its_state(fox):
    fox.start({"nodes": {"a": held_until("never")}})
    fox.reach(a="running")
    socket, state = Path(fox.ok("daemon", "status")["socket"]), fox.state
    shutil.rmtree(fox.root)
    eventually(lambda: not fox.processes())
    assert not fox.root.exists()
    assert not socket.parent.exists()

    def gone(*flags):
        return [(each["root"], each["removed"]) for each in fox.ok("gc", *flags, cwd=fox.home)["workspaces"]]

    assert gone() == [(str(fox.root), False)]
    assert (gone("--gone", "--dry-run"), state.exists()) == ([(str(fox.root), True)], True)
    assert (gone("--gone"), state.exists()) == ([(str(fox.root), True)], False)


def test_a_keeper_without_a_daemon_ends_with_its_workspace(fox):
    fox.start({"nodes": {"gate": GATE}})
    assert fox.ok("daemon", "stop")["keeper_pid"]
    shutil.rmtree(fox.root)
    eventually(lambda: not fox.processes())


def test_gc_does_not_count_a_renamed_or_cleaned_workspace_as_gone(fox, faults):
    fox.ok("flow", "create", "--name", "f")
    stop_everything(fox, faults)
    shutil.rmtree(fox.root / ".foxflow")
    rename(fox)
    assert fox.ok("gc", "--gone", cwd=fox.home)["workspaces"] == []


@pytest.mark.parametrize("lost", ["nothing", "daemon"])
def test_a_push_arrives_after_the_temporary_directory_has_been_emptied(fox, lost):
    fox.start({"nodes": {"a": script_agent(f"os.system({counted(fox)!r}); wait_for('go'); assert push(1) is None")}})
    eventually((fox.home / "starts").exists)
    before = fox.ok("daemon", "status")
    shutil.rmtree(Path(before["socket"]).parent)
    if lost == "daemon":
        psutil.Process(before["pid"]).kill()
    fox.write("go", "")
    assert (fox.ok("flow", "wait", "f")["output"], starts(fox)) == (1, ["a"])
    assert fox.ok("daemon", "status")["keeper_pid"] == before["keeper_pid"]


def test_a_daemon_whose_socket_has_vanished_is_seen_and_stopped(fox):
    before = fox.ok("daemon", "start")
    shutil.rmtree(Path(before["socket"]).parent)
    assert fox.ok("daemon", "status") == before
    shutil.rmtree(Path(before["socket"]).parent)
    fox.ok("daemon", "stop")
    eventually(lambda: not fox.processes())


def test_a_daemon_that_cannot_be_reached_is_not_called_stopped(fox, faults):
    socket = Path(fox.ok("daemon", "start")["socket"])
    with faults.frozen():
        socket.unlink()
        with fox.spawn("doctor") as doctor:
            assert "is running, but" in fox.fails("EIO", "daemon", "status")["message"]
            assert "is running, but" in doctor.stdout.read()


def test_a_log_that_has_been_deleted_is_made_again(fox):
    fox.ok("daemon", "start")
    (log := fox.state / "daemon.log").unlink()
    fox.ok("daemon", "stop")
    assert "stopped" in log.read_text()
