"""Keeping what is armed the same as what the database says should be."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import cache
from typing import NamedTuple

from foxflow.daemon.triggers.dispatch import Dispatcher, explained
from foxflow.daemon.triggers.queue import Ask, TriggerQueue
from foxflow.daemon.triggers.registry import make_source
from foxflow.engine.engine import STANDBY, Engine
from foxflow.engine.store.triggers import StoredTrigger, TriggerStore

_LONGEST_ARMING = 10.0
_FIRST_DELAY, _LONGEST_DELAY = 0.25, 30.0


class Armed(NamedTuple):
    post: TriggerQueue
    dispatcher: Dispatcher
    listening: asyncio.Task[None]
    dispatching: asyncio.Task[None]

    @property
    def is_broken(self) -> bool:
        return self.post.fault is not None or self.listening.done()

    def serves(self, trigger: StoredTrigger | None) -> bool:
        mine = self.post.trigger
        return trigger is not None and (trigger.keys, trigger.armed_at) == (mine.keys, mine.armed_at)


class TriggerManager:
    def __init__(self, engine: Engine, ask: Ask) -> None:
        self.store = TriggerStore(engine.database)
        self.armed: dict[str, Armed] = {}
        self.on_change: Callable[[], None] = lambda: None
        self._engine = engine
        self._ask = ask
        self._source = cache(make_source)
        self._syncing = asyncio.Lock()
        self._tasks: asyncio.TaskGroup | None = None

    @asynccontextmanager
    async def running(self, *, arms: bool) -> AsyncIterator[None]:
        """Only an orderly exit lets the keeper go. After any other, it starts a daemon, which arms them again."""
        async with asyncio.TaskGroup() as tasks:
            self._tasks = tasks if arms else None
            await self.sync()
            yield
            async with self._syncing:
                self._tasks = None
                for trigger_id in list(self.armed):
                    await self._disarm(trigger_id)
        self._engine.keeper.drop(STANDBY)

    async def sync(self) -> None:
        """A trigger whose source has failed is given another try."""
        async with self._syncing:
            if self._tasks is None:
                return
            wanted = {trigger.id: trigger for trigger in await self.store.all() if trigger.enabled}
            for trigger_id, armed in list(self.armed.items()):
                if armed.is_broken or not armed.serves(wanted.get(trigger_id)):
                    await self._disarm(trigger_id)
            if wanted:
                await self._engine.keeper.hold(STANDBY, {})
            else:
                self._engine.keeper.drop(STANDBY)
            stored = await self.store.all()  # again, for the positions that the disarmed have left
            for trigger in sorted(
                stored, key=lambda each: each.armed_at
            ):  # a webhook's name stays with its first owner
                if trigger.id in wanted and trigger.id not in self.armed:
                    self._arm(trigger, self._tasks)
            self.nudge()
            self.on_change()

    async def ready(self) -> None:
        """One that is slow to arm goes on trying, and is listed as not yet listening."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_LONGEST_ARMING):
                for armed in list(self.armed.values()):
                    await armed.post.ready.wait()

    def nudge(self) -> None:
        for armed in self.armed.values():
            armed.dispatcher.room.set()

    def _arm(self, trigger: StoredTrigger, tasks: asyncio.TaskGroup) -> None:
        dispatcher = Dispatcher(post := TriggerQueue(trigger, self._engine, self._ask))
        both = tasks.create_task(self._listen(post)), tasks.create_task(dispatcher.serve())
        self.armed[trigger.id] = Armed(post, dispatcher, *both)

    async def _disarm(self, trigger_id: str) -> None:
        armed = self.armed[trigger_id]
        async with armed.dispatcher.starting:
            armed.listening.cancel()
            armed.dispatching.cancel()
        del self.armed[trigger_id]
        await asyncio.wait([armed.listening, armed.dispatching])

    async def _listen(self, post: TriggerQueue) -> None:
        """EIO is the one fault that may pass by itself: a hub that is down, say, or a port that is taken."""
        delay = _FIRST_DELAY
        while True:
            began = time.monotonic()
            await self._listen_once(post)
            if post.fault is None or post.fault["code"] != "EIO":
                return
            if time.monotonic() - began > _LONGEST_DELAY:
                delay = _FIRST_DELAY
            await asyncio.sleep(delay)
            delay = min(2 * delay, _LONGEST_DELAY)

    async def _listen_once(self, post: TriggerQueue) -> None:
        try:
            await self._source(post.trigger.spec.kind).listen(post.trigger.spec, post)
        except Exception as error:
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            post.break_down(explained(error))
        finally:
            post.ready.set()
