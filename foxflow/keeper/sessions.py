"""Knowing an attempt's processes by their session, which works where there are no tags.

Each child leads a session, whose id is its pid. Once the child is reaped and the session is empty, the system may give
that id to a stranger. So the id alone proves nothing: one of the members has to be older than the child's end.
"""

import sys
import time
from dataclasses import dataclass

import psutil


@dataclass(slots=True)
class Session:
    """The session that one child leads, or led."""

    id: int
    _reaped_at: float | None = None

    def on_reaped(self) -> None:
        self._reaped_at = time.clock_gettime(time.CLOCK_BOOTTIME) if sys.platform == "linux" else time.time()

    def is_proven_by(self, member: psutil.Process) -> bool:
        """Whether a process that is in a session with this id shows that it is still this session."""
        if self._reaped_at is None:
            return True
        since_boot = psutil.boot_time() if sys.platform == "linux" else 0.0
        try:
            return member.pid != self.id and member.create_time() - since_boot <= self._reaped_at
        except psutil.Error:  # it has just ended, or is another user's
            return False
