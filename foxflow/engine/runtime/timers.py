"""Waiting for a time, on a machine that may be suspended. The event loop's own timers stand still while it is."""

import asyncio
import time

_LONGEST_SLEEP = 30.0
_SHORTEST_STEP = 0.25
_MOST_DELAY = 2.0
"""A sleep that overruns by more than this was not merely late."""


class SuspendDetector:
    """Tells that the machine has slept, by how far the wall clock has gained on the monotonic one."""

    def __init__(self) -> None:
        self._lead = time.time() - time.monotonic()

    def slept(self) -> float:
        """Return the seconds of sleep since the last call."""
        last, self._lead = self._lead, time.time() - time.monotonic()
        return gain if (gain := self._lead - last) > _MOST_DELAY else 0.0


async def sleep_until(at: float) -> None:
    """Sleep until a Unix time. After the machine wakes, this is late by `_LONGEST_SLEEP` at most."""
    while (left := at - time.time()) > 0:  # noqa: ASYNC110, since a run may have more timers than descriptors
        await asyncio.sleep(min(left, _LONGEST_SLEEP))


async def sleep_unless_suspended(at: float) -> float | None:
    """Sleep until a Unix time. If the machine is suspended or frozen meanwhile, return when it was last seen awake."""
    awake_at = time.time()
    while (left := at - awake_at) > 0:
        step = min(max(left / 10, _SHORTEST_STEP), _LONGEST_SLEEP, left)
        await asyncio.sleep(step)
        if (now := time.time()) > awake_at + step + _MOST_DELAY:
            return awake_at
        awake_at = now
    return None
