"""Arming and disarming triggers, so that those that run match those that are stored."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from functools import cache
from typing import NamedTuple

from foxflow.daemon.triggers.checkouts import CheckoutPruner
from foxflow.daemon.triggers.dispatch import FiringDispatcher
from foxflow.daemon.triggers.environments import Environment, TriggerEnvironments
from foxflow.daemon.triggers.queue import CallMethod, TriggerQueue
from foxflow.daemon.triggers.registry import make_source
from foxflow.engine.engine import Engine
from foxflow.engine.store.triggers import StoredTrigger, TriggerStore
from foxflow.model.concurrency import background_tasks
from foxflow.model.errors import logged_failure

_READY_TIMEOUT = 10.0
_FIRST_RETRY_DELAY, _MAX_RETRY_DELAY = 0.25, 30.0


class ArmedTrigger(NamedTuple):
    """A trigger's queue, with the task that fills it and the task that empties it."""

    queue: TriggerQueue
    dispatcher: FiringDispatcher
    listen_task: asyncio.Task[None]
    dispatch_task: asyncio.Task[None]

    @property
    def is_broken(self) -> bool:
        return self.queue.error is not None or self.listen_task.done()

    def matches(self, stored: StoredTrigger | None) -> bool:
        """Say whether the stored trigger is still the one that was armed."""
        armed = self.queue.trigger
        return stored is not None and (stored.definition, stored.armed_at) == (armed.definition, armed.armed_at)


class TriggerManager:
    """Runs the tasks of every enabled trigger in the workspace."""

    def __init__(self, engine: Engine, call_method: CallMethod) -> None:
        self.store = TriggerStore(engine.database)
        self.environments = TriggerEnvironments(engine.keeper)
        self.armed: dict[str, ArmedTrigger] = {}
        self.on_change: Callable[[], None] = lambda: None
        self._engine = engine
        self._call_method = call_method
        self._pruner = CheckoutPruner(engine, self.environments)
        self._source = cache(make_source)
        self._syncing = asyncio.Lock()
        self._tasks: asyncio.TaskGroup | None = None

    @asynccontextmanager
    async def running(self, *, arms: bool, is_service: bool) -> AsyncIterator[None]:
        """Keep the stored triggers armed during the block. Without `arms`, none is armed.

        After an orderly exit the keeper stays only to hold their environments. After any other, it starts a daemon,
        which arms them again.
        """
        self.environments.is_service = is_service
        async with background_tasks(self._pruner.serve()) as tasks:
            self._tasks = tasks if arms else None
            await self.sync()
            yield
            async with self._syncing:
                self._tasks = None
                for trigger_id in list(self.armed):
                    await self._disarm(trigger_id)
        self.environments.release_if_empty()

    async def sync(self, environments: Mapping[str, Environment] | None = None) -> None:
        """Arm and disarm triggers to match the database. One that is broken is armed again.

        `environments` has new ones for flows, by their ids.
        """
        async with self._syncing:
            if self._tasks is None:
                return
            enabled = {trigger.id: trigger for trigger in await self.store.all() if trigger.enabled}
            await self.environments.update({trigger.flow_id for trigger in enabled.values()}, environments or {})
            for trigger_id, armed in list(self.armed.items()):
                is_same_environment = armed.queue.environment == self.environments.of_flow(armed.queue.trigger.flow_id)
                if armed.is_broken or not (is_same_environment and armed.matches(enabled.get(trigger_id))):
                    await self._disarm(trigger_id)
            stored = await self.store.all()  # again, for the positions that the disarmed have left
            stored.sort(key=lambda trigger: trigger.armed_at)  # a webhook's name stays with its first owner
            for trigger in stored:
                if trigger.id in enabled and trigger.id not in self.armed:
                    self._arm(trigger, self._tasks)
            self.wake()
            self.on_change()

    async def ready(self, flow_id: str | None) -> None:
        """Wait until a flow's triggers, or all, listen or have failed. A slow one goes on trying, as `pending`."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_READY_TIMEOUT):
                for armed in list(self.armed.values()):
                    if flow_id in (None, armed.queue.trigger.flow_id):
                        await armed.queue.ready.wait()

    def wake(self) -> None:
        """Wake what waits for a run to end: queued firings, and the removal of old worktrees."""
        for armed in self.armed.values():
            armed.dispatcher.may_start.set()
        if self.armed:
            self._pruner.wake()

    def _arm(self, trigger: StoredTrigger, tasks: asyncio.TaskGroup) -> None:
        queue = TriggerQueue(trigger, self.environments.of_flow(trigger.flow_id), self._engine, self._call_method)
        dispatcher = FiringDispatcher(queue)
        listen_task = tasks.create_task(self._listen(queue))
        dispatch_task = tasks.create_task(self._dispatch(queue, dispatcher, listen_task))
        self.armed[trigger.id] = ArmedTrigger(queue, dispatcher, listen_task, dispatch_task)

    async def _disarm(self, trigger_id: str) -> None:
        armed = self.armed[trigger_id]
        async with armed.dispatcher.starting:
            armed.listen_task.cancel()
            armed.dispatch_task.cancel()
        del self.armed[trigger_id]
        await asyncio.wait([armed.listen_task, armed.dispatch_task])

    async def _dispatch(
        self, queue: TriggerQueue, dispatcher: FiringDispatcher, listen_task: asyncio.Task[None]
    ) -> None:
        """Run the dispatcher. An error in it breaks this trigger, and leaves the daemon running."""
        try:
            await dispatcher.serve()
        except Exception as error:
            listen_task.cancel()
            queue.mark_broken(logged_failure(error, f"dispatching the firings of {queue.trigger}"))

    async def _listen(self, queue: TriggerQueue) -> None:
        """Run the source, and again after each EIO, which may pass by itself: a hub is down, or a port is taken."""
        delay = _FIRST_RETRY_DELAY
        while True:
            began = time.monotonic()
            await self._listen_once(queue)
            if queue.error is None or queue.error["code"] != "EIO":
                return
            if time.monotonic() - began > _MAX_RETRY_DELAY:
                delay = _FIRST_RETRY_DELAY
            await asyncio.sleep(delay)
            delay = min(2 * delay, _MAX_RETRY_DELAY)

    async def _listen_once(self, queue: TriggerQueue) -> None:
        try:
            await self._source(queue.trigger.spec.kind).listen(queue.trigger.spec, queue)
        except Exception as error:
            queue.mark_broken(logged_failure(error, f"listening for {queue.trigger}"))
        finally:
            queue.ready.set()
