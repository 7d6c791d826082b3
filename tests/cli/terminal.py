"""A command in a real terminal, and what that terminal shows."""

import re
from contextlib import suppress

import pexpect
import pyte
import pytest

from tests.workbench import eventually


class Terminal:
    def __init__(self, child):
        self.child = child
        self.screen = pyte.HistoryScreen(100, 24)
        self.stream = pyte.Stream(self.screen)
        self.raw = ""

    def text(self):
        with suppress(pexpect.TIMEOUT, pexpect.EOF):
            self.raw += (new := self.child.read_nonblocking(2**16, 0.05))
            self.stream.feed(new)
        return "\n".join(line.rstrip() for line in self.screen.display).rstrip()

    def scrollback(self):
        lines = (
            "".join(line[column].data for column in range(self.screen.columns)) for line in self.screen.history.top
        )
        return "".join(f"{line.rstrip()}\n" for line in lines)

    def shows(self, pattern):
        """A command's last words may have scrolled it off the screen before it was seen there."""
        try:
            eventually(
                lambda: re.search(pattern, self.text()) or (self.child.eof() and re.search(pattern, self.scrollback()))
            )
        except AssertionError:
            pytest.fail(f"no {pattern!r} in:\n{self.text()}")

    def answer(self, *steps):
        for label, keys in steps:
            self.shows(rf"(?m)^{re.escape(label)}.*\):.*\Z")
            self.child.send(f"{keys}\r")

    def end(self):
        eventually(lambda: self.text() is not None and self.child.eof())
        return self.child.wait()
