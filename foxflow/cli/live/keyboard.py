"""Reading keys as they are pressed. The terminal still turns Ctrl-C and Ctrl-Z into signals."""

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
    """Reads keys one at a time. Within its block nothing is echoed. Leaving it puts the terminal back as it was."""

    def __init__(self) -> None:
        self._saved_modes: list[Any] | None = None
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._saved_modes and self.present:
            termios.tcsetattr(_STDIN, termios.TCSAFLUSH, self._saved_modes)

    @property
    def present(self) -> bool:
        """Whether this process has the terminal. A background job has not: touching it would suspend the job."""
        try:
            return os.tcgetpgrp(_STDIN) == os.getpgrp()
        except OSError:  # stdin is not this process's terminal
            return False

    def read(self, timeout: float) -> str:
        """Return what is typed within so many seconds, without arrows and function keys."""
        if not self.present:
            time.sleep(timeout)
            return ""
        self._enter_key_mode()
        if not select.select([_STDIN], [], [], timeout)[0] or not self.present:
            return ""
        return _SPECIAL_KEYS.sub("", self._decoder.decode(os.read(_STDIN, 4096)))

    def _enter_key_mode(self) -> None:
        """Switch off echo and line editing. Done before each read: a shell resets the modes when it suspends a job."""
        modes = termios.tcgetattr(_STDIN)
        if modes[_LOCAL_MODES] & (termios.ICANON | termios.ECHO):
            self._saved_modes = self._saved_modes or termios.tcgetattr(_STDIN)
            modes[_LOCAL_MODES] &= ~(termios.ICANON | termios.ECHO)
            modes[_CONTROL_CHARACTERS][termios.VMIN], modes[_CONTROL_CHARACTERS][termios.VTIME] = 1, 0
            termios.tcsetattr(_STDIN, termios.TCSANOW, modes)


def edited(line: str, key: str) -> str:
    """Return the line as it is after this key."""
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
