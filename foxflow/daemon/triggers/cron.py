"""`cron`. Its position is the latest time that it has dealt with, so a clock that is set back repeats nothing."""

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

_PUNCTUAL = 60.0


class Due(NamedTuple):
    at: int
    is_missed: bool


def next_time(spec: CronTrigger, after: float) -> float:
    """Within an hour that is repeated, cronsim may begin with a time from its first passing."""
    start = datetime.fromtimestamp(after, ZoneInfo(spec.timezone) if spec.timezone else UTC)
    return next((at for each in CronSim(spec.cron, start) if (at := each.timestamp()) > after), math.inf)


def due(spec: CronTrigger, position: float, now: float) -> Due | None:
    """The latest time after `position` that has come. It stands for all those before it."""
    if next_time(spec, position) > now:
        return None
    seconds = range(int(position), int(now) + 1)
    at = seconds[bisect_right(seconds, now, key=partial(next_time, spec))]
    return Due(at, is_missed=now - at > max(spec.catch_up, _PUNCTUAL))


class Clock:
    async def listen(self, spec: CronTrigger, post: TriggerQueue) -> None:
        position = post.position or post.trigger.armed_at
        while (at := next_time(spec, position)) < math.inf:
            post.next_at = at
            post.open()
            await sleep_until(at)
            if (latest := due(spec, position, time.time())) is None:
                continue
            position = latest.at
            if latest.is_missed:
                post.miss(latest.at)
                post.advance(position)
            else:
                await post.fire_or_drop({"scheduled": timestamp(latest.at)}, position=position)
