"""A real CLI as the client of `foxflow mcp`."""

import subprocess

import pytest

from tests.mcp.samples import samples
from tests.real_agents.scripted_model import Call, Script
from tests.workbench import FOXFLOW, PATIENCE, command


@pytest.mark.parametrize("rig", ["claude"], indirect=True)
def test_claude_finds_the_skill_and_runs_a_flow(rig):
    fox = rig.fox
    fox.ok("init", "--skill")
    fox.write(".mcp.json", *samples("json"))
    calls = {
        "start_flow": {"file": fox.flow_file({"nodes": {"a": command("echo answer-$((6 * 7))")}})},
        "wait_for_run": {"run": "f", "timeout": PATIENCE},
        "get_result": {"run": "f"},
    }
    rig.model.script = Script(tuple(Call(f"mcp__foxflow__{tool}", arguments) for tool, arguments in calls.items()))
    argv = ["claude", "-p", "Run the flow.", "--model", rig.setup.model, "--mcp-config", ".mcp.json"]
    env = fox.env | {"PATH": f"{fox.env['PATH']}:{FOXFLOW.parent}", "MCP_TIMEOUT": str(PATIENCE * 1000)}
    subprocess.run(
        [*argv, "--allowedTools", "mcp__foxflow"], cwd=fox.root, env=env, input="", timeout=PATIENCE, check=True
    )
    assert rig.model_was_sent('{"result":"answer-42"}')
    assert rig.model_was_sent("Write, validate, test and run foxflow flows")
