"""Noticing that the machine has slept or been frozen under a process, which a daemon that was away cannot."""

import asyncio
import time
from collections import deque
from collections.abc import Callable

_STEP = 1.0
_MOST_DELAY = 5.0
"""A step that overruns by more than this was not merely late."""
_MOST_KEPT = 100


class Suspensions:
    """Looks at the clock each second, for as long as there are processes."""

    def __init__(self, has_processes: Callable[[], bool]) -> None:
        self._has_processes = has_processes
        self._awake_at: float | None = None
        self._seen: deque[tuple[float, float]] = deque(maxlen=_MOST_KEPT)

    def watch(self) -> None:
        if self._awake_at is None:
            self._awake_at = time.time()
            asyncio.get_running_loop().call_later(_STEP, self._step)

    def seen(self) -> list[tuple[float, float]]:
        """Return when the latest ones began and ended, as Unix times."""
        if self._awake_at is not None:
            since, self._awake_at = self._awake_at, time.time()
            if self._awake_at - since > _STEP + _MOST_DELAY:
                self._seen.append((since, self._awake_at))
        return list(self._seen)

    def _step(self) -> None:
        self.seen()
        self._awake_at = None
        if self._has_processes():
            self.watch()
