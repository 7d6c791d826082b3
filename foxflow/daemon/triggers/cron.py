"""The `cron` trigger. Its position is the latest time that it has handled, so a clock set back repeats nothing."""

import math
import time
from bisect import bisect_right
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple
from zoneinfo import ZoneInfo

from cronsim import CronSim

from foxflow.daemon.triggers.queue import TriggerQueue
from foxflow.daemon.triggers.wall_clock import sleep_until
from foxflow.model.envelope import timestamp
from foxflow.model.triggers import CronTrigger

_MIN_CATCH_UP = 60.0


class Due(NamedTuple):
    """A scheduled time that has come, and whether it is too late to fire."""

    at: int
    is_missed: bool


def next_time(spec: CronTrigger, after: float) -> float:
    """Return the first scheduled time later than `after`, or infinity.

    Within an hour that is repeated, cronsim may begin with a time from its first passing, which is skipped.
    """
    start = datetime.fromtimestamp(after, ZoneInfo(spec.timezone) if spec.timezone else UTC)
    return next((at for each in CronSim(spec.cron, start) if (at := each.timestamp()) > after), math.inf)


def due(spec: CronTrigger, position: float, now: float) -> Due | None:
    """Return the latest scheduled time between `position` and `now`. It stands for all those before it."""
    if next_time(spec, position) > now:
        return None
    seconds = range(int(position), int(now) + 1)
    at = seconds[bisect_right(seconds, now, key=partial(next_time, spec))]
    return Due(at, is_missed=now - at > max(spec.catch_up, _MIN_CATCH_UP))


class CronSource:
    """Fires at the times of a schedule."""

    async def listen(self, spec: CronTrigger, queue: TriggerQueue) -> None:
        position = queue.position or queue.trigger.armed_at
        while (at := next_time(spec, position)) < math.inf:
            queue.next_at = at
            queue.mark_listening()
            await sleep_until(at)
            if (latest := due(spec, position, time.time())) is None:
                continue
            position = latest.at
            if latest.is_missed:
                queue.record_missed(latest.at)
                queue.save_position(position)
            else:
                await queue.fire_or_drop({"scheduled": timestamp(latest.at)}, position=position)
