import shlex
import subprocess
import sys
from pathlib import Path

from foxflow.executors.agents.adapter import Denied
from tests.fox.fixtures import call

SERVER = shlex.join([sys.executable, str(Path(__file__).parents[1] / "mcp/tool_server.py")])
BROKEN = {"command": "sh -c 'echo no such table >&2'"}


def test_the_tools_of_a_server_are_held_to_allow(agent):
    servers = {"notes": {"command": SERVER, "env": {"NOTES_OWNER": "${LANG}"}}, "unused": BROKEN}
    steps = call("mcp__notes__add_note", text="hi"), call("mcp__notes__refuse"), call("mcp__notes__say", text="x")
    allow = [f"mcp:notes:{tool}" for tool in ("add_note", "refuse", "crash")]
    noted, refused, denied, crashed = agent.calls(*steps, call("mcp__notes__crash"), mcp=servers, allow=allow)
    assert noted == ('{"text":"hi","owner":"C.UTF-8"}', False)
    assert (refused.failed, "out of paper" in refused.output, denied.failed) == (True, True, True)
    assert agent.notes_of(Denied) == [Denied("mcp__notes__say", "mcp:notes:say")]
    assert (crashed.failed, "Connection closed" in crashed.output) == (True, True)


def test_a_server_over_http_gets_its_headers(agent):
    with subprocess.Popen([*shlex.split(SERVER), "http"], stdout=subprocess.PIPE, text=True) as process:
        try:
            url = f"http://127.0.0.1:{int(process.stdout.readline())}/mcp"
            servers = {"desk": {"url": url, "headers": {"Authorization": "Bearer made-up-token"}}}
            assert agent.calls(call("mcp__desk__say", text="x"), mcp=servers, allow=["mcp:desk"]) == [("x", False)]
        finally:
            process.terminate()


def test_a_server_that_cannot_start_is_named(agent):
    error = agent.fails("EEXEC", mcp={"notes": BROKEN}, permissions="full")
    assert all(part in error.message for part in ("'notes'", "no such table"))
    assert "TOKEN" in agent.fails("EARG", mcp={"notes": {"url": "${TOKEN}"}}, permissions="full").message
    assert not agent.model.requests
    assert agent.turn(mcp={"notes": {"url": "${TOKEN}"}}, approval="ask") == "done"
    assert "TOKEN" in agent.notices[0]
