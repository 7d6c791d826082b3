"""A run has its caller's umask, and works in the worktree from which it was started."""

import json
import shlex
import stat
import subprocess
from pathlib import Path

import pytest

from tests.workbench import FOXFLOW, command, held_until, script_agent

WRITE = {"kind": "transform", "transform": "file_write", "input": "text"}
FORMAT = {"name": "fmt", "nodes": {"a": command("echo formatted > code"), "b": WRITE | {"path": "report"}}}


def git(fox, *arguments, cwd=None):
    identity = ["-c", "user.name=t", "-c", "user.email=t@localhost"]
    return subprocess.check_output(["git", *identity, *arguments], cwd=cwd or fox.root, env=fox.env, text=True).strip()


def commit(fox, cwd=None):
    git(fox, "add", "--all", cwd=cwd)
    git(fox, "commit", "--quiet", "--message", "Work", cwd=cwd)
    return git(fox, "rev-parse", "HEAD", cwd=cwd)


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.fixture
def repository(fox):
    git(fox, "init", "--quiet")
    fox.write("code", "original\n")
    fox.write("sub/file", "")
    fox.flow_file(FORMAT, "fmt.yaml")
    commit(fox)


@pytest.fixture
def worktree(fox, repository):
    """The worktree of a run that has ended."""
    flow = {"name": "maker", "nodes": {"a": command("true", worktree=True)}, "output": "{{ nodes.a.worktree.path }}"}
    return Path(fox.run(flow))


def from_inside(fox, directory):
    return {"cwd": directory, "env": {"FOXFLOW_WORKSPACE": str(fox.root)}}


def test_all_that_a_run_makes_has_its_callers_umask_even_after_a_restart(fox, repository):
    fox.write("skill.py", "import foxflow\n@foxflow.skill\ndef make():\n    open('by-skill', 'w').close()\n")
    nodes = {
        "command": command("touch by-command"),
        "agent": script_agent("open('by-agent', 'w').close(); push(1)"),
        "skill": {"kind": "skill", "function": "skill.py:make", "input": {}},
        "transform": WRITE | {"path": "new/by-transform"},
        "tree": command("true", worktree=True),
    }
    fox.run({"name": "first", "nodes": {"a": WRITE | {"path": "before"}}}, umask=0o022)
    fox.start(
        {"nodes": {"held": held_until("go"), **{k: v | {"needs": "held"} for k, v in nodes.items()}}}, umask=0o077
    )
    fox.ok("daemon", "restart", umask=0o022)
    fox.write("go", "")
    fox.ok("flow", "wait", "f")
    [tree] = fox.root.glob(".foxflow/worktrees/*/tree")
    made = [*fox.root.glob("by-*"), fox.root / "new/by-transform", tree / "code"]
    assert [mode(path) for path in made] == [0o600] * 5
    assert [mode(fox.root / "new"), mode(tree)] == [0o700] * 2
    assert fox.run({"nodes": {"a": WRITE | {"path": "after"}, "b": command("umask", needs="a")}}, umask=0o002) == "0002"
    assert [mode(fox.root / "before"), mode(fox.root / "after")] == [0o644, 0o664]


def test_a_retry_and_a_fork_have_their_own_callers_umask(fox):
    fox.run_fails("EEXEC", {"nodes": {"a": command("test -e go && umask")}}, umask=0o022)
    fox.write("go", "")
    assert fox.ok("flow", "retry", "f", "--wait", umask=0o077)["output"] == "0077"
    assert fox.ok("flow", "fork", "f", "--from", "a", "--wait", umask=0o027)["output"] == "0027"


def test_agents_in_worktrees_each_run_a_flow_in_their_own(fox, repository):
    both = shlex.quote(str(fox.home))
    meet = command(f"touch {both}/$FOXFLOW_RUN_ID.here; until [ $(ls {both}/*.here | wc -l) = 2 ]; do sleep 0.05; done")
    fox.flow_file(FORMAT | {"nodes": FORMAT["nodes"] | {"meet": meet}}, "fmt.yaml")
    commit(fox)
    source = (
        f"import subprocess; subprocess.run([{str(FOXFLOW)!r}, 'run', '../fmt.yaml'], cwd='sub', check=True); push(1)"
    )
    nodes = {"fix": script_agent(source, worktree=True, for_each=[1, 2])}
    changed = fox.run({"nodes": nodes, "output": "{{ nodes.fix.worktree | map(attribute='changed_files') }}"})
    assert changed == [["code", "report"]] * 2
    assert git(fox, "status", "--porcelain") == "?? f.yaml"


def test_a_run_in_a_worktree_takes_its_commit_and_its_cached_files_from_there(fox, worktree):
    (worktree / "code").write_text("changed\n")
    head = commit(fox, worktree)
    nodes = {
        "read": command("cat code", cache={"files": ["code"]}),
        "inner": command("git rev-parse HEAD", worktree=True),
        "skill": {"kind": "skill", "skill": "fs/read", "input": {"path": "code"}},
    }
    assert fox.run({"nodes": nodes})["read"] == "original"
    output = fox.ok("flow", "start", "f", "--wait", **from_inside(fox, worktree))["output"]
    assert (output["read"], output["inner"]) == ("changed", head)
    assert "changed" in json.dumps(output["skill"])


def test_a_retry_works_where_its_run_did_and_says_if_that_is_gone(fox, worktree):
    fox.flow_file({"nodes": {"a": command("test -e go && pwd -P")}})
    failed = fox.ok("run", fox.root / "f.yaml", "--detach", **from_inside(fox, worktree))["run_id"]
    fox.fails("EEXEC", "flow", "wait", failed)
    fox.write("go", "")
    (worktree / "go").touch()
    assert fox.ok("flow", "retry", failed, "--wait")["output"] == str(worktree.resolve())
    assert fox.ok("run", "f.yaml", "--reuse")["output"] == str(fox.root)
    forked = fox.ok("flow", "fork", "f", "--from", "a", "--wait", **from_inside(fox, worktree))
    assert forked["output"] == str(worktree.resolve())
    git(fox, "worktree", "remove", "--force", worktree)
    assert "is gone" in fox.fails("ESTATE", "flow", "retry", failed)["message"]


def test_a_worktrees_file_does_not_replace_the_stored_flow(fox, worktree):
    fox.run({"nodes": {"a": command("echo mine")}})
    (worktree / "f.yaml").write_text(json.dumps({"nodes": {"b": command("echo theirs")}}))
    assert fox.ok("run", "f.yaml", **from_inside(fox, worktree))["output"] == "theirs"
    assert fox.ok("flow", "start", "f", "--wait")["output"] == "mine"


def test_gc_spares_the_worktree_that_a_run_works_in(fox, worktree):
    fox.flow_file({"nodes": {"a": {"kind": "gate", "prompt": "Go on?"}}})
    fox.ok("run", fox.root / "f.yaml", "--detach", **from_inside(fox, worktree))
    fox.ok("gc", "--keep", "0")
    assert worktree.exists()
