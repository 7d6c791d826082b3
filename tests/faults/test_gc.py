import subprocess
from pathlib import Path

from tests.workbench import command, held_until, script_agent

RECORDED = {"nodes": {"a": script_agent("print('hello')", output_mode="session_summary")}}


def finish(fox, flow):
    return fox.ok("run", fox.flow_file(flow))["run_id"]


def ids(data):
    return [run["run_id"] for run in data["runs"]]


def git(fox, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    return subprocess.check_output(["git", *identity, *arguments], cwd=fox.root, env=fox.env, text=True)


def test_old_runs_go_with_their_recordings_and_open_ones_stay(fox):
    assert ids(fox.ok("gc")) == []
    assert not (fox.root / ".foxflow").exists()
    still_open = fox.start({"name": "open", "nodes": {"a": held_until("go")}})
    other = finish(fox, {"name": "other", "nodes": {"a": command("true")}})
    first, second = finish(fox, RECORDED), finish(fox, RECORDED)
    assert ids(fox.ok("gc")) == ids(fox.ok("gc", "--keep", 0, "--older-than", "1h")) == []
    assert ids(fox.ok("gc", "--older-than", "0s", "--dry-run")) == [second, first, other]
    assert {path.name for path in fox.root.glob(".foxflow/runs/*")} == {first, second}
    assert ids(fox.ok("gc", "--keep", 1)) == [first]
    assert {path.name for path in fox.root.glob(".foxflow/runs/*")} == {second}
    assert ids(fox.ok("gc", "--keep", 0)) == [second, other]
    assert ids(fox.ok("flow", "runs")) == [still_open]
    fox.fails("ENOTFOUND", "flow", "status", first)


def test_the_database_shrinks_at_once(fox):
    def size():
        return sum(path.stat().st_size for path in fox.state.glob("flow.db*"))

    finish(fox, {"nodes": {"a": command("printf %03000000d 0")}, "output": "done"})
    assert size() > 3_000_000
    fox.ok("gc", "--keep", 0)
    assert size() < 300_000


def test_of_a_deleted_flows_worktrees_only_those_with_work_of_their_own_stay(fox):
    git(fox, "init", "--quiet")
    git(fox, "commit", "--allow-empty", "--message", "first")
    node = command("touch made; pwd", for_each=[1, 2, 3], worktree=True)
    clean, dirty, detached = fox.run({"nodes": {"a": node}})
    Path(dirty, "notes").touch()
    git(fox, "-C", detached, "checkout", "--quiet", "--detach")
    git(fox, "-C", detached, "commit", "--allow-empty", "--message", "on no branch")
    branches = git(fox, "for-each-ref", "refs/heads")
    assert fox.ok("gc")["worktrees"] == []
    fox.ok("flow", "delete", "f")
    foreseen = fox.ok("gc", "--dry-run")["worktrees"]
    assert Path(clean).exists()
    assert fox.ok("gc")["worktrees"] == foreseen
    assert {each["path"]: each["reason"] for each in foreseen} == {
        clean: None,
        dirty: "it has uncommitted work",
        detached: "it has commits that are on no branch",
    }
    assert [Path(each).exists() for each in (clean, dirty, detached)] == [False, True, True]
    assert clean not in git(fox, "worktree", "list")
    assert git(fox, "for-each-ref", "refs/heads") == branches
