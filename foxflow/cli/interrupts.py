"""Ctrl-C and SIGTERM, for a command that has a run to stop before it ends."""

import signal
from types import FrameType


class Interrupts:
    """Turns both signals into `KeyboardInterrupt`, but holds the first back until `release`.

    So one that comes while a run is being started waits until the run's id is known. Only Ctrl-C can be repeated to
    cut that short, because `timeout` sends its SIGTERM twice.
    """

    def __init__(self) -> None:
        self._is_holding = True
        self._has_come = False
        for number in (signal.SIGINT, signal.SIGTERM):
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, self._handle)

    def release(self) -> None:
        self._is_holding = False
        if self._has_come:
            raise KeyboardInterrupt

    def _handle(self, number: int, frame: FrameType | None) -> None:
        is_repeat, self._has_come = self._has_come, True
        if (is_repeat and number == signal.SIGINT) or not (is_repeat or self._is_holding):
            raise KeyboardInterrupt
