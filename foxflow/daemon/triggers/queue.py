"""One armed trigger: where its source leaves firings, and where they wait for their runs."""

import asyncio
import time
from typing import Any, Protocol

from ulid import ULID

from foxflow.engine.engine import Engine
from foxflow.engine.store.triggers import Firing, FiringState, StoredTrigger, TriggerStore
from foxflow.model.envelope import timestamp
from foxflow.model.errors import Failure, FoxflowError
from foxflow.model.values import Json, Object

LONGEST_QUEUE = 100


class Ask(Protocol):
    async def __call__(self, method: str, /, **params: Json) -> Json:
        """Call one of the service's methods, as a client would."""


class Source(Protocol):
    """A kind of trigger. A daemon makes one of each kind that it needs."""

    async def listen(self, spec: Any, post: "TriggerQueue") -> None:
        """Call `post.open` once nothing more can be missed, and go on until canceled. It may be called again."""


class QueueFullError(FoxflowError):
    pass


class TriggerQueue:
    def __init__(self, trigger: StoredTrigger, engine: Engine, ask: Ask) -> None:
        self.trigger = trigger
        self.engine = engine
        self.ask = ask
        self.store = TriggerStore(engine.database)
        self.position = trigger.position
        """Where the source goes on from. The trigger's own is only where it stood when it was armed."""
        self.ready = asyncio.Event()
        """Set once the source has either begun to listen or failed."""
        self.fault: Failure | None = None
        """Why the source is not listening."""
        self.next_at: float | None = None
        self.url: str | None = None
        self.is_held_up = False
        """The first in the queue is waiting for a run to end."""
        self._admitting = asyncio.Lock()
        self._change = asyncio.Event()

    def open(self) -> None:
        self.fault = None
        self.ready.set()

    def break_down(self, error: Failure) -> None:
        if error != self.fault:
            self.blame(error)
        self.fault = error
        self.ready.set()

    async def fire(self, facts: Object, *, position: Json = None, delivery: str | None = None) -> Firing:
        """Returns once the firing is on disk, with the position. A delivery that came before gives that firing."""
        async with self._admitting:
            if delivery and (earlier := await self.store.delivered(self.trigger.id, delivery)):
                return earlier
            if await self._is_full():
                raise QueueFullError("ELIMIT", f"the trigger already has {LONGEST_QUEUE} firings queued")
            firing = Firing(str(ULID()), time.time(), "queued", None, None)
            data = {"kind": self.trigger.spec.kind, "at": timestamp(firing.at), **facts}
            self.store.add(self.trigger.id, firing, data, delivery)
            if position is not None:
                self.advance(position)
            self._announce()
            await self.engine.database.committed()
            return firing

    async def fire_or_drop(self, facts: Object, *, position: Json = None) -> None:
        """For a source that can neither wait for room nor ask anyone to come back."""
        try:
            await self.fire(facts, position=position)
        except QueueFullError as error:
            self.blame(error.failure)
            self.advance(position)

    async def room_in_queue(self) -> None:
        while True:
            change = self.next_change()
            if not await self._is_full():
                return
            await change.wait()

    def miss(self, at: float) -> None:
        self.store.add(self.trigger.id, Firing(str(ULID()), at, "missed", None, None), None, None)

    def advance(self, position: Json) -> None:
        self.position = position
        self.store.advance(self.trigger.id, position)

    def blame(self, error: Failure) -> None:
        self.store.blame(self.trigger.id, error)

    def settle(
        self, firing: Firing, state: FiringState, run_id: str | None = None, error: Failure | None = None
    ) -> None:
        self.store.settle(firing.id, state, run_id, error)
        if error:
            self.blame(error)
        self.is_held_up = False
        self._announce()

    def hold_up(self) -> None:
        self.is_held_up = True
        self._announce()

    def next_change(self) -> asyncio.Event:
        """Take it before looking at the queue and wait for it after, and no change slips between the two."""
        return self._change

    async def outcome(self, firing: Firing, *, patient: bool) -> Firing:
        """The firing once it has left the queue or, without patience, once it is clear that it has to wait."""
        while True:
            change = self.next_change()
            now = await self.store.find(self.trigger.id, firing.id) or firing._replace(state="skipped")
            if now.state != "queued" or (self.is_held_up and not patient):
                return now
            await change.wait()

    async def _is_full(self) -> bool:
        return len(await self.store.queue(self.trigger.id)) >= LONGEST_QUEUE

    def _announce(self) -> None:
        self._change.set()
        self._change = asyncio.Event()
