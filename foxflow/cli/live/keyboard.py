"""Keys as they are pressed. The terminal still turns Ctrl-C and Ctrl-Z into signals."""

import codecs
import os
import re
import select
import termios
import time
from typing import Any, Self

_STDIN = 0
_LOCAL_MODES, _CONTROL_CHARACTERS = 3, 6
_SPECIAL_KEYS = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|O.)?")


class Keyboard:
    """Within its block nothing is echoed. Leaving it puts the terminal back as it was."""

    def __init__(self) -> None:
        self._usual: list[Any] | None = None
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._usual and self.present:
            termios.tcsetattr(_STDIN, termios.TCSAFLUSH, self._usual)

    @property
    def present(self) -> bool:
        """A job in the background has none: touching the terminal would suspend it."""
        try:
            return os.tcgetpgrp(_STDIN) == os.getpgrp()
        except OSError:  # stdin is not this process's terminal
            return False

    def read(self, patience: float) -> str:
        """What is typed within so many seconds, without arrows and function keys."""
        if not self.present:
            time.sleep(patience)
            return ""
        self._take_over()
        if not select.select([_STDIN], [], [], patience)[0] or not self.present:
            return ""
        return _SPECIAL_KEYS.sub("", self._decoder.decode(os.read(_STDIN, 4096)))

    def _take_over(self) -> None:
        """Asked before each read, because a shell resets the modes when it suspends a job."""
        modes = termios.tcgetattr(_STDIN)
        if modes[_LOCAL_MODES] & (termios.ICANON | termios.ECHO):
            self._usual = self._usual or termios.tcgetattr(_STDIN)
            modes[_LOCAL_MODES] &= ~(termios.ICANON | termios.ECHO)
            modes[_CONTROL_CHARACTERS][termios.VMIN], modes[_CONTROL_CHARACTERS][termios.VTIME] = 1, 0
            termios.tcsetattr(_STDIN, termios.TCSANOW, modes)


def edited(line: str, key: str) -> str:
    match key:
        case "\x7f" | "\b":
            return line[:-1]
        case "\x15":  # Ctrl-U
            return ""
        case "\x17":  # Ctrl-W
            return re.sub(r"\S*\s*$", "", line, count=1)
        case _ if key.isspace():
            return f"{line} "
    return line + key if key.isprintable() else line
