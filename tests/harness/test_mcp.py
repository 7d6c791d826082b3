import shlex
import sys
from pathlib import Path

from foxflow.executors.agents.adapter import Denied
from tests.harness.den import call

SERVER = shlex.join([sys.executable, str(Path(__file__).parents[1] / "mcp/tool_server.py")])
BROKEN = {"command": "sh -c 'echo no such table >&2'"}


def test_the_tools_of_a_server_are_held_to_allow(den, fox):
    servers = {"notes": {"command": SERVER, "env": {"NOTES_OWNER": "${LANG}"}}, "unused": BROKEN}
    steps = call("mcp__notes__add_note", text="hi"), call("mcp__notes__refuse"), call("mcp__notes__say", text="x")
    noted, refused, denied = den.calls(*steps, mcp=servers, allow=["mcp:notes:add_note", "mcp:notes:refuse"])
    assert noted == ('{"text":"hi","owner":"C.UTF-8"}', False)
    assert (refused.failed, "out of paper" in refused.output, denied.failed) == (True, True, True)
    assert den.told(Denied) == [Denied("mcp__notes__say", "mcp:notes:say")]
    assert [each for each in fox.processes() if "tool_server" in str(each.cmdline())] == []


def test_a_server_that_cannot_start_is_named(den):
    error = den.fails("EEXEC", mcp={"notes": BROKEN}, permissions="full")
    assert all(part in error.message for part in ("'notes'", "no such table"))
    assert "TOKEN" in den.fails("EARG", mcp={"notes": {"url": "${TOKEN}"}}, permissions="full").message
    assert not den.model.requests
