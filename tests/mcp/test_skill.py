"""`foxflow init --skill`, and the truth of what the skill teaches."""

import re

import click

from foxflow.cli.agent_skill import SKILL
from foxflow.cli.app import foxflow
from tests.mcp.samples import samples


def test_it_is_written_once_and_an_edited_copy_is_kept(fox):
    arguments = samples("sh")[0].split()[1:]
    assert fox.ok(*arguments) == fox.ok(*arguments)
    assert (fox.root / ".claude/skills/foxflow/SKILL.md").read_text() == SKILL.read_text()
    assert "foxflow" in [skill["name"] for skill in fox.ok("skill", "list")["skills"]]
    edited = fox.write(".agents/skills/foxflow/SKILL.md", "mine")
    fox.fails("EALREADY", *arguments)
    assert edited.read_text() == "mine"


def test_its_flows_are_valid_and_its_test_passes(fox):
    for text in samples("yaml", SKILL):
        fox.write(text.split()[1], text)
    fox.ok("validate", "review.yaml", "mend.yaml")
    assert fox.ok("test")["passed"] == 2


def test_its_commands_and_options_exist():
    lines = re.findall(r"`foxflow ([^`]+)`", SKILL.read_text())
    assert lines
    for line in lines:
        command, words = foxflow, line.split()
        while isinstance(command, click.Group):
            command = command.commands[words.pop(0)]
        assert {word for word in words if word[0] == "-"} <= {name for each in command.params for name in each.opts}
