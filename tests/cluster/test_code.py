"""Code travels by git."""

import pytest

from tests.fakes import repository
from tests.workbench import command


@pytest.fixture
def git(fox, tmp_path):
    git = repository(fox)
    fox.write(".gitignore", ".env\n")
    fox.write("foxflow.toml", '[cluster]\nremote = "origin"\n')
    git("init", "-q", "--bare", str(tmp_path / "origin.git"))
    git("remote", "add", "origin", str(tmp_path / "origin.git"))
    publish(git, ".gitignore")
    git("--git-dir", str(tmp_path / "origin.git"), "symbolic-ref", "HEAD", git("symbolic-ref", "HEAD"))
    return git


def publish(git, *paths):
    git("add", *paths)
    git("-c", "user.name=Fox", "-c", "user.email=fox@example.com", "commit", "-qm", "More")
    git("push", "-q", "origin", "HEAD")


def test_workers_get_the_runs_commit_and_branches_come_back(cluster, fox, git, tmp_path):
    cluster.add("one", "two", clone=tmp_path / "origin.git")
    for worker in cluster.workers.values():
        worker.write(".env", "a worker's")
    fox.write("later.txt", "newer than the clones")
    fox.write("tool.py", "import foxflow\n\n@foxflow.skill\ndef answer() -> int:\n    return 42\n")
    publish(git, "later.txt", "tool.py")
    steps = {
        "draft": command("echo draft >> story", repeat={"max": 2}),
        "here": command("echo here >> story", needs="draft", runs_on=None),
        "left": command("echo left > left", needs="here"),
        "right": command("cp story right", needs="here"),
    }
    nodes = {
        "read": command("cat later.txt"),
        "function": {"kind": "skill", "function": "tool.py:answer"},
        "set": command("cat .env made; echo", worktree={"copy": ".env", "setup": 'echo " on $WORKER" > made'}),
        "failing": command("echo half > done; false", worktree=True, allow_failure=True),
        "together": {"kind": "flow", "nodes": steps, "worktree": True},
    }
    fox.run(cluster.flow(nodes))
    results, branches = (
        fox.results(),
        {label: node.get("worktree", {}).get("branch") for label, node in fox.nodes().items()},
    )
    assert (results["read"], results["function"]) == ("newer than the clones", 42)
    assert results["set"].strip() in ("a worker's on one", "a worker's on two")
    assert git("diff", "--name-only", "HEAD", branches["set"]) == "made"
    assert git("show", f"{branches['failing']}:done") == "half"
    assert git("show", f"{branches['together']}:right", f"{branches['together']}:left") == "draft\ndraft\nhere\nleft"
    assert "foxflow" not in git("ls-remote", "origin")
    cluster.close()
    for worker in cluster.workers.values():
        assert "foxflow" not in git("-C", str(worker.root), "for-each-ref") + git(
            "-C", str(worker.root), "worktree", "list"
        )


def test_changes_that_conflict_are_kept_on_the_remote(cluster, fox, git, tmp_path):
    cluster.add("one", clone=tmp_path / "origin.git")
    meet = 'touch "$MET/$SIDE"; until [ -e "$MET/a" ] && [ -e "$MET/b" ]; do sleep 0.1; done; echo "$SIDE" > same'
    steps = {side: command(meet, env={"SIDE": side, "MET": str(tmp_path)}) for side in "ab"}
    error = fox.run_fails("EEXEC", cluster.flow({"both": {"kind": "flow", "nodes": steps, "worktree": True}}))
    assert "another node changed same meanwhile" in error["message"]
    assert git("ls-remote", "origin", "refs/foxflow/*/back").split()[1] in error["message"]


def test_work_that_workers_could_not_see_is_refused(cluster, fox, git):
    flow = cluster.flow({"it": command("true", worktree=True)})
    fox.write("new.py", "")
    assert "uncommitted changes to new.py;" in fox.run_fails("ESTATE", flow)["message"]
    git("add", "new.py")
    git("-c", "user.name=Fox", "-c", "user.email=fox@example.com", "commit", "-qm", "Unpushed")
    assert "push it first" in fox.run_fails("ESTATE", flow)["message"]
    fox.write("foxflow.toml", "")
    assert "needs git to reach a worker" in fox.run_fails("ESTATE", flow)["message"]
    assert fox.ok("flow", "runs")["runs"] == []
