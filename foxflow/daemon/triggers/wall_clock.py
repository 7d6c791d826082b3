"""Waiting for a time of day. The event loop's timers will not do: they stand still while the machine is suspended."""

import asyncio
import ctypes
import math
import os
import sys
import time

from foxflow.engine.runtime import timers

_TFD_TIMER_ABSTIME = 1


async def sleep_until(at: float) -> None:
    """Sleep until this Unix time, even if the machine is suspended or its clock is set meanwhile."""
    if sys.platform == "linux":
        await _sleep_on_timerfd(math.ceil(at))
    else:
        await timers.sleep_until(at)


async def _sleep_on_timerfd(at: int) -> None:
    libc, loop, expired = ctypes.CDLL(None, use_errno=True), asyncio.get_running_loop(), asyncio.Event()
    descriptor = _checked(libc.timerfd_create(time.CLOCK_REALTIME, os.O_CLOEXEC | os.O_NONBLOCK))
    try:
        itimerspec = (ctypes.c_long * 4)(0, 0, at, 0)
        _checked(libc.timerfd_settime(descriptor, _TFD_TIMER_ABSTIME, itimerspec, None))
        loop.add_reader(descriptor, expired.set)
        await expired.wait()
    finally:
        loop.remove_reader(descriptor)
        os.close(descriptor)


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), f"cannot set a timer: {os.strerror(ctypes.get_errno())}")
    return result
