"""Running coroutines side by side: races, background tasks, timeouts, and locks by key."""

import asyncio
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from foxflow.model.errors import first_error
from foxflow.model.working_clock import TICK, WorkingClock

T = TypeVar("T")


@asynccontextmanager
async def background_tasks(*coroutines: Coroutine[Any, Any, object]) -> AsyncIterator[asyncio.TaskGroup]:
    """Run the coroutines until the block ends. Tasks that the block adds to the group are waited for.

    If any task fails, the block is canceled, and the first error is raised as itself.
    """
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(coroutine) for coroutine in coroutines]
            yield group
            for task in tasks:
                task.cancel()
    except ExceptionGroup as errors:
        raise first_error(errors)  # noqa: B904, which would replace the error's own cause


async def race(*coroutines: Coroutine[Any, Any, T]) -> T:
    """Return or raise as the first coroutine to end does, and cancel the others. A tie goes to the earlier one."""
    async with background_tasks() as group:
        tasks = [group.create_task(coroutine) for coroutine in coroutines]
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in tasks:
            task.cancel()
    return next(task for task in tasks if task in done).result()


@asynccontextmanager
async def working_timeout(seconds: float) -> AsyncIterator[None]:
    """Like `asyncio.timeout`, but the time in which this process is frozen does not count."""
    loop, clock = asyncio.get_running_loop(), WorkingClock()
    timer: asyncio.Handle

    def check() -> None:
        nonlocal timer
        if (left := seconds - clock.elapsed()) > 0:
            timer = loop.call_later(min(left, TICK), check)
        else:
            timeout.reschedule(loop.time())

    async with asyncio.timeout(None) as timeout:
        timer = loop.call_soon(check)
        try:
            yield
        finally:
            timer.cancel()


class KeyedLock:
    """A lock for each key, kept only while someone holds it or waits for it: `async with locks[key]`."""

    def __init__(self) -> None:
        self._locks = WeakValueDictionary[str, asyncio.Lock]()

    def __getitem__(self, key: str) -> asyncio.Lock:
        return self._locks.setdefault(key, asyncio.Lock())
