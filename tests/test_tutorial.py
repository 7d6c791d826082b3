"""The tutorial, followed at a terminal: its files are written, its commands are run, and their output is compared."""

import os
import re
from pathlib import Path

import pexpect
import pyte

from tests.workbench import FOXFLOW, eventually

TUTORIAL = Path(__file__).parents[1] / "docs/tutorial.md"
BLOCK = re.compile(r"(?:`([\w.]+)`:\n\n)?```(\w+)\n(.*?)```", re.DOTALL)
ROWS, COLUMNS = 60, 200
ANSWERS = {"Approve? (y/n):": "y", "Comment (optional):": ""}
VARYING = re.compile(r"\b(?:[0-9A-Z]{26}|\d\d:\d\d:\d\d|[\d.]+m?s)\b")
"""Ids, times of day and durations."""


def screens_of(fox, script):
    """Run a script at a terminal and approve its gates. Return what it showed at each question, and at the end."""
    env = fox.env | {"PATH": os.pathsep.join([str(FOXFLOW.parent), fox.env["PATH"]]), "TERM": "xterm-256color"}
    screen, seen, answers = pyte.Screen(COLUMNS, ROWS), [], dict(ANSWERS)
    stream = pyte.ByteStream(screen)

    def has_ended():
        try:
            stream.feed(shell.read_nonblocking(2**16, timeout=0.1))
        except pexpect.TIMEOUT:
            return False
        except pexpect.EOF:
            return True
        if (question := screen.display[screen.cursor.y].strip()) in answers:
            seen.append(screen.display)
            shell.sendline(answers.pop(question))
        return False

    with pexpect.spawn("sh", ["-ec", script], cwd=fox.root, env=env, dimensions=(ROWS, COLUMNS)) as shell:
        eventually(has_ended)
    return [normalized("\n".join(lines)) for lines in (*seen, screen.display)], shell.exitstatus


def normalized(text):
    return "\n".join(" ".join(line.split()) for line in VARYING.sub("", text).splitlines())


def test_the_tutorial_works_as_written(fox):
    statuses = []
    for file, language, text in BLOCK.findall(TUTORIAL.read_text()):
        if language == "yaml":
            with (fox.root / file).open("a") as opened:
                opened.write(text)
        elif language == "sh":
            screens, status = screens_of(fox, text)
            statuses.append(status)
        else:
            expected = re.compile(f"^{re.escape(normalized(text)).replace('…', '.*')}$", re.MULTILINE)
            assert any(map(expected.search, screens)), "\n".join([text, *map(str.rstrip, screens)])
    assert [status for status in statuses if status != 0] == [1], "only the run that has no `site` fails"
    assert (fox.root / "site/guide.md").read_text() == (fox.root / "guide.md").read_text()
