"""Code travels by git."""

import pytest

from tests.cluster.rig import publish
from tests.real_agents.scripted_model import Call, Script, ScriptedModel
from tests.workbench import command, eventually, script_agent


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
    assert git("diff", "--name-only", "HEAD", branches["set"]) == ""
    assert git("show", f"{branches['failing']}:done") == "half"
    assert git("show", f"{branches['together']}:right", f"{branches['together']}:left") == "draft\ndraft\nhere\nleft"
    assert "foxflow" not in git("ls-remote", "origin")
    cluster.close()
    for worker in cluster.workers.values():
        assert "foxflow" not in git("-C", str(worker.root), "for-each-ref") + git(
            "-C", str(worker.root), "worktree", "list"
        )


def test_a_workers_plan_is_checked_and_each_task_starts_from_what_has_landed(cluster, fox, git, tmp_path):
    cluster.add("one", clone=tmp_path / "origin.git")
    steps = {
        "code": command('echo "$NAME $WORKER" >> story', env={"NAME": "{{ item }}"}),
        "land": {"kind": "land", "needs": "code", "into": "integration", "verify": "test -e story"},
    }
    each = {"in": "data", "key": "item", "after": "['a'] if item == 'b' else []"}
    work = {"kind": "flow", "needs": "plan", "for_each": each, "worktree": {"base": "integration"}, "nodes": steps}
    plan = script_agent("assert push(['b'])['code'] == 'ESCHEMA'; push(['b', 'a'])")
    fox.run(cluster.flow({"plan": plan, "work": work}))
    assert git("show", "integration:story") == "a one\nb one"
    assert "integration" not in git("ls-remote", "origin")


def test_changes_that_conflict_are_kept_on_the_remote(cluster, fox, git, tmp_path):
    """The remote refuses one push, and the run's workspace is a folder of its repository, unlike the worker's."""
    cluster.add("one", clone=tmp_path / "origin.git")
    hiccup = tmp_path / "origin.git/hooks/pre-receive"
    hiccup.write_text("#!/bin/sh\n! mkdir refused-once\n")
    hiccup.chmod(0o755)
    meet = 'touch "$MET/$SIDE"; until [ -e "$MET/a" ] && [ -e "$MET/b" ]; do sleep 0.1; done; echo "$SIDE" > same'
    steps = {side: command(meet, env={"SIDE": side, "MET": str(tmp_path)}) for side in "ab"}
    flow = cluster.flow({"both": {"kind": "flow", "nodes": steps, "worktree": True}})
    fox.write("inner/foxflow.toml", '[cluster]\nremote = "origin"\n')
    (fox.root / "foxflow.toml").unlink()
    fox.root /= "inner"
    error = fox.run_fails("EEXEC", flow)
    assert "another node changed inner/same meanwhile" in error["message"]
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


def test_fox_takes_skills_roles_and_instructions_from_the_runs_commit(cluster, fox, git, tmp_path):
    pytest.importorskip("pydantic_ai", reason="the `agent` extra is not installed")
    with ScriptedModel(Script((Call("report", {"result": 1}),))) as model:
        cluster.add("one", clone=tmp_path / "origin.git", env={"OPENAI_BASE_URL": f"{model.url}/v1"})
        fox.write(".agents/skills/wade/SKILL.md", "---\ndescription: a heron\n---\n")
        fox.write(".agents/agents/scout.md", "---\ndescription: an egret\n---\n")
        fox.write("AGENTS.md", "a bittern")
        publish(git, ".agents", "AGENTS.md")
        agent = {"kind": "agent", "agent": "fox", "model": "scripted", "prompt": "Look.", "context": True}
        assert fox.run(cluster.flow({"it": agent})) == 1
    assert all(bird in model.requests[0].text for bird in ("a heron", "an egret", "a bittern"))


def test_a_worker_gives_ports_and_a_conversation_goes_on_through_its_rounds(cluster, fox, git, tmp_path):
    worker = cluster.add("one", clone=tmp_path / "origin.git")
    said = "push([prompt.count('a long task'), os.environ['FOXFLOW_PORT'] == Path('port').read_text().strip()])"
    keys = {"session": "self", "repeat": {"max": 3}, "worktree": {"setup": "echo $FOXFLOW_PORT > port"}}
    assert fox.run(cluster.flow({"a": script_agent(said, prompt="a long task", **keys)})) == [3, True]
    assert sum(path.read_text().count("a long task") for path in fox.root.glob(".foxflow/runs/*/*.md")) == 3
    eventually(lambda: (worker.state_home / ".ports/claims.json").read_text() == "{}")
