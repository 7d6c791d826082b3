"""Roles and skills, and CLIs that `foxflow.toml` describes."""

import json
import shlex
import sys

from tests.fakes import fake, install_fakes, turns
from tests.workbench import SCRIPT_AGENT, script_agent

TIDY = "---\nname: tidy\ndescription: Tidies text.\n---\nRemove {{ every }} double space.\n"


def test_roles_and_skills_open_the_prompt(fox):
    fox.write(".claude/agents/critic.md", "---\nname: critic\nmodel: unused\n---\nYou find {{ fault }}.\n")
    fox.write("../home/.agents/agents/critic.md", "The workspace's comes first.")
    fox.write("../home/.agents/agents/poet.md", "You rhyme.")
    fox.write("secret.md", "Not a role.")
    fox.write(".agents/skills/tidy/SKILL.md", TIDY)
    roles = ["critic", "poet", "../../secret"]
    nodes = {
        "roles": script_agent("push(prompt.splitlines()[0])", role="{{ item }}", for_each=roles),
        "skilled": script_agent("push(prompt)", skills=["tidy"]),
    }
    output = fox.run({"nodes": nodes})
    assert output["roles"] == ["You find {{ fault }}.", "You rhyme.", "Your role: ../../secret"]
    for part in ("Tidies text.", "Remove {{ every }} double space.", str(fox.root / ".agents/skills/tidy")):
        assert part in output["skilled"]


def test_a_skill_that_an_agent_cannot_be_given_is_refused(fox):
    fox.write(".agents/skills/tidy/SKILL.md", TIDY)
    flow = fox.flow_file({"nodes": {"a": script_agent("", skills=["tidey", "fs/read"])}})
    typo, built_in = json.loads(fox.cli("validate", flow).stdout)["error"]["details"]["problems"]
    assert "did you mean 'tidy'" in typo["message"]
    assert "use a `skill` node" in built_in["message"]


def test_a_skill_of_instructions_runs_on_the_default_agent(fox):
    fox.write(".agents/skills/tidy/SKILL.md", TIDY)
    node = {"kind": "skill", "skill": "tidy", "input": "a  b", "env": fake("push(name)")["env"]}
    flow = {"nodes": {"a": node | {"schema": {"type": "string"}}}}
    install_fakes(fox)
    assert (fox.run(flow), fox.run(flow, "--agent", "spare")) == ("fake", "spare")
    assert all(part in turns(fox)["a"][0]["prompt"] for part in ("double space", "a  b", '"type": "string"'))
    fox.write("foxflow.toml", "agent = 'absent'\n[agents.absent]\ncommand = 'no-such-cli'")
    fox.run_fails("ENOTFOUND", flow)
    assert len(fox.ok("flow", "runs")["runs"]) == 2


def test_a_cli_from_the_settings_gets_its_flags_and_is_held_to_its_levels(fox):
    command = shlex.join([sys.executable, str(SCRIPT_AGENT), "push([arguments[0] == prompt, *arguments[1:]])"])
    settings = "model = 'small'\nmodel_flags = ['-m={model}']\npermissions = {edit = ['--edit']}"
    fox.write("foxflow.toml", f"[agents.ours]\ncommand = {json.dumps(command + ' {prompt}')}\n{settings}")
    node = {"kind": "agent", "agent": "ours", "prompt": "Go."}
    assert fox.run({"nodes": {"usual": node, "full": node | {"permissions": "full", "model": "big"}}}) == {
        "usual": [True, "--edit", "-m=small"],
        "full": [True, "-m=big"],
    }
    for agent, runs in (("ours", 1), ("{{ 'ours' }}", 2)):
        error = fox.run_fails("EPOLICY", {"nodes": {"a": node | {"agent": agent, "permissions": "read"}}})
        assert "cannot hold ours to `read`" in error["message"]
        assert len(fox.ok("flow", "runs")["runs"]) == runs
