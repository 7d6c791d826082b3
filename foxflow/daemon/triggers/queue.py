"""An armed trigger's queue of firings, which its source adds to and its dispatcher takes from."""

import asyncio
import time
from collections.abc import Callable
from typing import Any, Protocol

from ulid import ULID

from foxflow.daemon.triggers.environments import Environment
from foxflow.engine.engine import Engine
from foxflow.engine.store.triggers import Firing, FiringState, StoredTrigger, TriggerStore
from foxflow.model.envelope import timestamp
from foxflow.model.errors import Failure, FoxflowError
from foxflow.model.values import Json, Object

MAX_QUEUED = 100


class CallMethod(Protocol):
    async def __call__(self, method: str, /, **params: Json) -> Json:
        """Call one of the daemon's RPC methods, as a client would."""


class TriggerSource(Protocol):
    """What listens for one kind of trigger. A daemon makes one of each kind that it needs."""

    async def listen(self, spec: Any, queue: "TriggerQueue") -> None:
        """Add firings to the queue until canceled. After an error it may be called again.

        It calls `queue.mark_listening` as soon as nothing more can be missed.
        """


class QueueFullError(FoxflowError):
    """The trigger already has `MAX_QUEUED` firings that wait for their runs."""


class TriggerQueue:
    """The firings of one armed trigger, and the state of its source."""

    def __init__(
        self, trigger: StoredTrigger, environment: Environment, engine: Engine, call_method: CallMethod
    ) -> None:
        self.trigger = trigger
        self.environment = environment
        """The environment of its source and of its runs."""
        self.engine = engine
        self.call_method = call_method
        self.store = TriggerStore(engine.database)
        self.position = trigger.position
        """Where the source goes on from. `trigger.position` is only where it stood when it was armed."""
        self.ready = asyncio.Event()
        """Set once the source has either begun to listen or failed."""
        self.error: Failure | None = None
        """Why the source is not listening."""
        self.next_at: float | None = None
        """When a schedule is next due."""
        self.url: str | None = None
        """Where a webhook listens."""
        self._is_blocked = False
        self._adding = asyncio.Lock()
        self._change = asyncio.Event()

    def mark_listening(self) -> None:
        self.error = None
        self.ready.set()

    def mark_broken(self, error: Failure) -> None:
        if error != self.error:
            self.record_error(error)
        self.error = error
        self.ready.set()

    def mark_blocked(self) -> None:
        """Note that the first firing has to wait before its run can start."""
        self._is_blocked = True
        self._notify()

    def mark_unblocked(self) -> None:
        """Note that the first firing's run may be starting."""
        self._is_blocked = False

    async def fire(self, data: Object, *, position: Json = None, delivery: str | None = None) -> Firing:
        """Queue a firing, and return it once it is on disk with the source's position.

        `data` goes into the run's `inputs.trigger`. A `delivery` id that came before gives the earlier firing.
        """
        async with self._adding:
            if delivery and (earlier := await self.store.find_delivery(self.trigger.id, delivery)):
                return earlier
            if await self._is_full():
                raise QueueFullError("ELIMIT", f"the trigger already has {MAX_QUEUED} firings queued")
            firing = self._add(data, delivery)
            if position is not None:
                self.save_position(position)
            await self.engine.database.committed()
            return firing

    async def fire_or_drop(self, data: Object, *, position: Json = None) -> None:
        """Queue a firing, or record an error if the queue is full. It is for sources that cannot wait for space."""
        try:
            await self.fire(data, position=position)
        except QueueFullError as error:
            self.record_error(error.failure)
            self.save_position(position)

    async def fire_or_merge(self, merge: Callable[[Object], Object], on_stored: Callable[[], None]) -> None:
        """Queue a firing, or add to the one that is waiting, so that one run deals with both.

        `merge` makes the data from the waiting firing's, or from nothing. What `on_stored` writes shares the commit.
        """
        while True:
            change = self.next_change()
            if not (queued := await self.store.queued_firings(self.trigger.id)):
                self._add(merge({}), None)
                break
            earlier = await self.store.firing_input(queued[-1].id)
            if self._is_blocked and not change.is_set():  # else its run may have the earlier data already
                self.store.replace_firing_input(queued[-1].id, earlier | merge(earlier))
                self._notify()
                break
            await change.wait()
        on_stored()
        await self.engine.database.committed()

    async def wait_for_space(self) -> None:
        while True:
            change = self.next_change()
            if not await self._is_full():
                return
            await change.wait()

    def record_missed(self, at: float) -> None:
        self.store.add_firing(self.trigger.id, Firing(str(ULID()), at, "missed", None, None), None, None)

    def record_error(self, error: Failure) -> None:
        self.store.record_error(self.trigger.id, error)

    def save_position(self, position: Json) -> None:
        self.position = position
        self.store.save_position(self.trigger.id, position)

    def finish(
        self, firing: Firing, state: FiringState, run_id: str | None = None, error: Failure | None = None
    ) -> None:
        """Take a firing out of the queue, and record what became of it."""
        self.store.finish_firing(firing.id, state, run_id, error)
        if error:
            self.record_error(error)
        self._is_blocked = False
        self._notify()

    def next_change(self) -> asyncio.Event:
        """Return an event that the next change sets. Get it before reading the queue, and no change is missed."""
        return self._change

    async def wait_for_outcome(self, firing: Firing, *, or_blocked: bool = False) -> Firing:
        """Return the firing once it has left the queue or, with `or_blocked`, once it has to wait there."""
        while True:
            change = self.next_change()
            current = await self.store.find_firing(self.trigger.id, firing.id) or firing._replace(state="skipped")
            if current.state != "queued" or (or_blocked and self._is_blocked):
                return current
            await change.wait()

    def _add(self, data: Object, delivery: str | None) -> Firing:
        firing = Firing(str(ULID()), time.time(), "queued", None, None)
        trigger_input = {"kind": self.trigger.spec.kind, "at": timestamp(firing.at), **data}
        self.store.add_firing(self.trigger.id, firing, trigger_input, delivery)
        self._notify()
        return firing

    async def _is_full(self) -> bool:
        return len(await self.store.queued_firings(self.trigger.id)) >= MAX_QUEUED

    def _notify(self) -> None:
        self._change.set()
        self._change = asyncio.Event()
