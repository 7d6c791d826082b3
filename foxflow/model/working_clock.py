"""Measuring the time in which this process could run, so that a freeze trips no deadline.

The monotonic clock stands still while a machine sleeps, but goes on while processes are stopped or a container is
paused. Nothing portable tells of that, so a clock that is read often takes a long gap between readings for a freeze.
"""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

TICK = 0.25
"""How often a `WorkingClock` has to be read, in seconds."""
_LONGEST_GAP = 2 * TICK
_SHORTEST_ALARM = 1e-6  # zero would mean no alarm


class WorkingClock:
    """A stopwatch on which a freeze of any length counts as half a second at most."""

    def __init__(self, elapsed: float = 0.0) -> None:
        self._elapsed = elapsed
        self._read_at = time.monotonic()

    def elapsed(self) -> float:
        last, self._read_at = self._read_at, time.monotonic()
        self._elapsed += min(self._read_at - last, _LONGEST_GAP)
        return self._elapsed


@contextmanager
def alarm(seconds: float, expire: Callable[[], object]) -> Iterator[None]:
    """Call `expire` from a handler of SIGALRM once the block has had this much working time."""
    clock = WorkingClock()

    def set_timer(left: float) -> None:
        signal.setitimer(signal.ITIMER_REAL, max(min(left, TICK), _SHORTEST_ALARM))

    def on_alarm(*_: object) -> None:
        if not is_armed:
            return
        if (left := seconds - clock.elapsed()) > 0:
            set_timer(left)
        else:
            expire()

    is_armed = True
    signal.signal(signal.SIGALRM, on_alarm)
    set_timer(seconds)
    try:
        yield
    finally:
        is_armed = False
        signal.setitimer(signal.ITIMER_REAL, 0)
