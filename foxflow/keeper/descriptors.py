"""How many processes a keeper has file descriptors for."""

from collections.abc import Callable

import psutil

from foxflow.keeper.launch import descriptor_limit

_PER_PROCESS = 4
"""Two pipes and their spools, or else a terminal, its spool, its recording and a FIFO."""
_RESERVED = 24
"""For what is open only briefly: a start's own pipes, a scan for processes, a client, and a new daemon's log."""
_HEADROOM = 96
"""What one run leaves to the keeper itself and to other runs, such as those that its own processes start."""


def process_capacity() -> int:
    """Return how many processes one run may have at once."""
    limit = descriptor_limit()
    return max((limit - min(_HEADROOM, limit // 2)) // _PER_PROCESS, 1)


class DescriptorBudget:
    """Says whether there is room for another process. It counts what is open only when its estimate runs out."""

    def __init__(self, promised: Callable[[], int]) -> None:
        """Make a budget. `promised` returns how many descriptors the running processes have yet to open."""
        self._promised = promised
        self._spare = 0

    def take(self) -> bool:
        """Set aside the descriptors of one process, and return whether there were enough."""
        if self._spare < _PER_PROCESS:
            self._spare = descriptor_limit() - _RESERVED - psutil.Process().num_fds() - self._promised()
        self._spare -= _PER_PROCESS
        return self._spare >= 0
