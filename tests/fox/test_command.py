"""`foxflow agent`, by hand."""

import json
import signal
import subprocess

import pexpect
import pytest
from click.testing import CliRunner

from foxflow.cli.app import foxflow
from tests.cli.terminal import Terminal
from tests.fox.fixtures import call
from tests.real_agents.scripted_model import Script
from tests.workbench import FOXFLOW, eventually, is_alive


def piped(*arguments, stdin=""):
    """The envelope of the command, run in this process."""
    done = CliRunner().invoke(foxflow, ["agent", "--model", "scripted", *arguments], stdin, catch_exceptions=False)
    return json.loads(done.stdout)


def test_in_a_pipe_it_takes_one_turn_and_prints_an_envelope(agent):
    agent.model.script = Script(("touch made", call("report", result=3)))
    data = piped("--schema", '{"type": "integer"}', stdin="Count.")["data"]
    assert (data["result"], data["usage"]["input_tokens"], (agent.root / "made").exists()) == (3, 200, False)
    agent.model.script = Script()
    assert piped("--resume", data["session"], "Go on.", stdin="A diff.")["data"]["message"] == "done"
    assert all(text in agent.model.requests[-1].text for text in ("Count.", "Go on.\n\nA diff."))


@pytest.mark.parametrize(
    ("option", "value", "code", "cause"),
    [
        ("--tools", "read,fly", "EARG", "tools[1]"),
        ("--allow", "git *", "EARG", "no wildcard"),
        ("--schema", '{"type": 1}', "EARG", "not a valid JSON Schema"),
        ("--schema", '{"type": "integer"}', "EAGENT", "it said: done"),
    ],
)
def test_failures_have_a_code_and_a_cause(agent, option, value, code, cause):
    error = piped(option, value, "Hello.")["error"]
    assert (error["code"], cause in error["message"]) == (code, True)


def test_its_command_ends_with_it(rig):
    rig.model.script = Script(("echo $$ > pid; exec sleep 86399",))
    argv = [FOXFLOW, "agent", "--model", "scripted", "--permissions", "full", "Wait."]
    with subprocess.Popen(argv, cwd=rig.fox.root, env=rig.fox.env, stdin=subprocess.DEVNULL) as process:
        try:
            command = int(rig.fox.line("pid"))
        finally:
            process.terminate()
    assert (process.returncode, is_alive(command)) == (-signal.SIGTERM, False)


def test_a_conversation_at_a_terminal(rig):
    fox = rig.fox
    fox.write("a.py", "x = 1\n")
    rig.model.script = Script(
        (
            call("edit", path="a.py", old="1", new="2"),
            "echo '[red]as text' \x1b[8m; touch approved",
            call("ask", question="How many?", schema={"type": "integer"}),
        ),
        "It is **done**.\x1b]0;title\x07&#27;[8m",
    )
    arguments = ["agent", "--model", "scripted", "Change it."]
    with pexpect.spawn(
        str(FOXFLOW), arguments, cwd=fox.root, env=fox.env | {"TERM": "xterm"}, dimensions=(24, 100), encoding="utf-8"
    ) as child:
        terminal = Terminal(child)
        terminal.shows(r"(?s)edit a\.py.*-x = 1.*\+x = 2.*echo '\[red\]as text' \\x1b\[8m; touch approved")
        terminal.answer(("Allow it?", "y"), ("Answer?", "y"), ("answer", "7"), ("Comment", ""))
        terminal.shows(r"(?s)It is done\..*480 tokens.*>\Z")
        assert ((fox.root / "approved").exists(), rig.model_was_sent('"answer":7')) == (True, True)

        rig.model.script = Script(("echo $$ > pid; exec sleep 86399",))
        child.send("Wait.\r")
        terminal.answer(("Allow it?", "y"))
        command = int(fox.line("pid"))
        child.sendintr()
        terminal.shows(r"(?s)interrupted.*>\Z")
        eventually(lambda: not is_alive(command))

        rig.model.script = Script(final_text="Still here.")
        child.send("And now?\r")
        terminal.shows(r"(?s)Still here\..*>\Z")
        assert all(text in rig.model.requests[-1].text for text in ("Change it.", "Wait.", "And now?"))
        child.sendeof()
        assert terminal.end() == 0
    assert "foxflow agent --model scripted --resume" in terminal.raw
    assert [code for code in ("\x1b[8m", "\x1b]0;") if code in terminal.raw] == []
