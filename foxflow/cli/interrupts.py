"""Ctrl-C and SIGTERM, for a command that has a run to stop before it ends."""

import select
import signal
from types import FrameType

from foxflow import keeper
from foxflow.model.workspace import Workspace
from foxflow.sockets.connecting import connect

_SHUTDOWN_SPREAD = 0.5
"""The seconds by which a shutdown's signal may reach this process before it reaches the keeper."""


class Interrupts:
    """Turns both signals into `KeyboardInterrupt`, but holds the first back until `release`.

    So one that comes while a run is being started waits until the run's id is known. Only Ctrl-C can be repeated to
    cut that short, because `timeout` sends its SIGTERM twice.
    """

    def __init__(self) -> None:
        self._is_holding = True
        self._first: int | None = None
        for number in (signal.SIGINT, signal.SIGTERM):
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, self._handle)

    def release(self) -> None:
        self._is_holding = False
        if self._first:
            raise KeyboardInterrupt

    def is_shutdown(self, workspace: Workspace) -> bool:
        """Say whether the signal was a SIGTERM that ends the keeper too. It takes a moment to tell that it was not."""
        if self._first != signal.SIGTERM:
            return False
        if (connection := connect(workspace, keeper.SOCKET)) is None:
            return True
        with connection:  # the keeper sends nothing unasked, so this is readable only once it hangs up
            return bool(select.select([connection], [], [], _SHUTDOWN_SPREAD)[0])

    def _handle(self, number: int, frame: FrameType | None) -> None:
        is_repeat, self._first = self._first is not None, self._first or number
        if (is_repeat and number == signal.SIGINT) or not (is_repeat or self._is_holding):
            raise KeyboardInterrupt
