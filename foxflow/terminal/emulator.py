"""A terminal emulator: pyte, with what today's terminal programs need of it."""

import re
from contextlib import suppress
from typing import Any

import pyte

_ALTERNATE_SCREEN = {47, 1047, 1049}
_SEQUENCE_STARTS = re.compile(r"(?=\x1b)")
_CONTROL_SEQUENCE = re.compile(r"\x1b\[[^@-~]*[@-~]")
_REPEATS = re.compile(r"(.)\x1b\[(\d{1,3})b")
_MISREAD = re.compile(
    r"""
      \x1b\[ [<=>] [0-?]* [ -/]* [@-~]       # keyboard protocols
    | \x1b\[ [0-?]* [ -/]+ [@-~]             # the cursor's shape, queries of modes
    | \x1b\[ [\d;]* : [\d;:]* m              # styles with sub-parameters
    | \x1b[PX^_] [^\x1b]* \x1b\\             # device strings
    """,
    re.VERBOSE,
)
"""pyte would print parts of these as text."""


class Emulator(pyte.Screen):
    """A screen that is fed output. It adds the alternate screen and repeats, and skips what pyte would misread."""

    def __init__(self, rows: int, columns: int) -> None:
        super().__init__(columns, rows)
        self._stream = pyte.Stream(self)
        self._stream.use_utf8 = False  # or it ignores the character set in which curses draws lines
        self.g1_charset = self.g0_charset
        self._main: tuple[dict[int, Any], int, int] | None = None

    def feed(self, output: str) -> None:
        output = _REPEATS.sub(lambda found: found[1] * (1 + int(found[2])), output)
        for piece in _SEQUENCE_STARTS.split(_MISREAD.sub("", output)):
            sequence = _CONTROL_SEQUENCE.match(piece)
            cut = sequence.end() if sequence else 0
            with suppress(TypeError, ValueError, UnboundLocalError):  # a terminal ignores what makes no sense
                self._stream.feed(piece[:cut])
            self._stream.feed(piece[cut:])

    def fit(self, rows: int, columns: int) -> None:
        """Resize, keeping the cursor's line in view. pyte's `resize` would drop the top of a half-empty screen."""
        dropped = max(self.cursor.y + 1 - rows, 0)
        kept = {y - dropped: line for y, line in self.buffer.items() if dropped <= y < dropped + rows}
        x, y = self.cursor.x, self.cursor.y - dropped
        self.resize(rows, columns)
        self._restore(kept, x, y)

    def set_mode(self, *modes: int, **how: Any) -> None:
        if how.get("private") and _ALTERNATE_SCREEN.intersection(modes) and self._main is None:
            self._main = dict(self.buffer), self.cursor.x, self.cursor.y
            self.buffer.clear()
        super().set_mode(*modes, **how)

    def reset_mode(self, *modes: int, **how: Any) -> None:
        if how.get("private") and _ALTERNATE_SCREEN.intersection(modes) and self._main is not None:
            self._restore(*self._main)
            self._main = None
        super().reset_mode(*modes, **how)

    def _restore(self, lines: dict[int, Any], x: int, y: int) -> None:
        self.buffer.clear()
        self.buffer.update(lines)
        self.cursor.x, self.cursor.y = min(x, self.columns - 1), min(y, self.lines - 1)
