"""The viewer's own terminal, which is put back as it was whatever an agent has done to it."""

import errno
import os
import termios
import threading
import tty
from collections.abc import Iterator
from contextlib import contextmanager

from foxflow.model.values import replace_surrogates

STDIN, STDOUT = 0, 1
_RESET = (
    "\x18"  # cancels a sequence that was cut short
    "\x1b[?1049l\x1b[r\x1b[0m\x1b(B\x1b[4l\x1b[?7h\x1b[?25h\x1b[0 q\x1b[?2026l"  # the screen and the cursor
    "\x1b[?1l\x1b>\x1b[?2004l\x1b[<99u\x1b[>4;0m"  # the keyboard
    "\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1004l\x1b[?1006l"  # the mouse and focus
    "\x1b[999;1H\r\n"
)


class Display:
    """Writes to this terminal, from any thread. Once it is closed, nothing more is written."""

    def __init__(self) -> None:
        self._writing = threading.Lock()
        self._open = True
        self._shows_agent = False

    def line(self, text: str) -> None:
        with self._writing:
            self._reset()
            self._write(text.replace("\n", "\r\n") + "\r\n")

    def screen(self, output: str, hint: str) -> None:
        """Draw the agent's screen, with a hint in its corner. What was there goes into the scrollback."""
        columns, rows = os.get_terminal_size(STDOUT)
        corner = f"\x1b7\x1b[1;{max(columns - len(hint) - 1, 1)}H\x1b[0;7m {hint} \x1b8"
        with self._writing:
            self._write(("\x18" if self._shows_agent else "\n" * rows) + output + corner)
            self._shows_agent = True

    def output(self, text: str) -> None:
        with self._writing:
            self._write(text)

    def close(self) -> None:
        with self._writing:
            self._reset()
            self._open = False

    def _reset(self) -> None:
        if self._shows_agent:
            self._write(_RESET)
            self._shows_agent = False

    def _write(self, text: str) -> None:
        data = replace_surrogates(text).encode()
        while data and self._open:
            try:
                data = data[os.write(STDOUT, data) :]
            except OSError as error:
                if error.errno != errno.EIO:
                    raise
                self._open = False  # the terminal has hung up


@contextmanager
def raw_display() -> Iterator[Display]:
    """Put the terminal in raw mode for the length of the block."""
    saved_modes, display = termios.tcgetattr(STDIN), Display()
    try:
        tty.setraw(STDIN, termios.TCSADRAIN)
        yield display
    finally:
        try:
            display.close()
        finally:
            if os.isatty(STDIN):  # one that has hung up is not
                termios.tcsetattr(STDIN, termios.TCSAFLUSH, saved_modes)
