"""What a hub is: an ordered log of events, which each reader follows from a position of its own."""

import asyncio
import logging
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Awaitable, Callable
from functools import partial
from math import inf
from typing import NamedTuple, TypeAlias, TypeVar

from foxflow.model import values
from foxflow.model.errors import FoxflowError
from foxflow.model.values import Json

log = logging.getLogger(__name__)

T = TypeVar("T")

Position: TypeAlias = str
"""A place between two events. It can be stored, and is opaque."""

LARGEST_PAYLOAD = 2**19
"""The same for every hub, so that a flow can move between them. NATS takes 1 MiB unless it is told otherwise."""
PAGE = 32

_FIRST_DELAY, _LONGEST_DELAY = 0.05, 5.0


class UnreachableError(FoxflowError):
    """The hub's server cannot be reached, and may yet come back."""


class Emission(NamedTuple):
    """An event as a reader gets it."""

    position: Position
    """Reading from here gives the events that follow this one."""
    id: str
    name: str
    data: Json


class StoredEmission(NamedTuple):
    """An event as it is stored. Any program may have written it."""

    position: Position
    id: str
    name: str
    payload: str


class Hub(ABC):
    """The base of every hub. A subclass stores, fetches and watches; retrying and following are done here."""

    def __init__(self) -> None:
        self._watching = asyncio.Lock()
        self._generation = 0

    @abstractmethod
    async def position(self) -> Position:
        """Return the present end of the log."""

    async def publish(self, event_id: str, name: str, data: Json, *, patience: float = 0) -> None:
        """Store an event, unless the hub has one with this id. An outage is waited out for `patience` seconds."""
        payload = values.encode(data)
        if (size := len(payload.encode())) > LARGEST_PAYLOAD:
            raise FoxflowError("ELIMIT", f"an event's payload may have {LARGEST_PAYLOAD:,} bytes, not {size:,}")
        await _retry(partial(self._append, event_id, name, payload), patience)

    async def read(self, after: Position, name: str | None = None) -> AsyncGenerator[Emission, None]:
        """Yield every later event, or those of one name, in order and without end. An outage only delays it."""
        while True:
            for record in await _retry(partial(self._next_page, after), inf):
                after = record.position
                if name in (None, record.name) and (emission := _decode(record)):
                    yield emission

    async def _next_page(self, after: Position) -> list[StoredEmission]:
        """Return the next records, waiting until there are some.

        However many readers have caught up, one of them watches the hub, and the others queue behind it. A change of
        `_generation` since a reader last looked means that the watcher may be ahead of it, so it looks again.
        """
        while True:
            generation = self._generation
            if page := await self._fetch(after):
                self._generation += 1
                return page
            if generation == self._generation:
                async with self._watching:
                    if generation == self._generation:
                        try:
                            await self._watch(after)
                        finally:
                            self._generation += 1

    @abstractmethod
    async def close(self) -> None: ...

    @abstractmethod
    async def _append(self, event_id: str, name: str, payload: str) -> None:
        """Store an event unless its id is known, and see that old events are trimmed."""

    @abstractmethod
    async def _fetch(self, after: Position) -> list[StoredEmission]:
        """Return at most `PAGE` later records, and none only if there are none."""

    @abstractmethod
    async def _watch(self, after: Position) -> None:
        """Return once there is a later record, which may be at once."""


async def _retry(request: Callable[[], Awaitable[T]], patience: float) -> T:
    """Make a request, again and again while the hub is unreachable, for at most `patience` seconds."""
    clock = asyncio.get_running_loop().time
    give_up_at, delay = clock() + patience, _FIRST_DELAY
    while True:
        try:
            return await request()
        except UnreachableError as error:
            if (left := give_up_at - clock()) <= 0:
                raise
            if delay == _FIRST_DELAY:
                log.warning("%s; trying again", error)
        await asyncio.sleep(min(delay, left))
        delay = min(2 * delay, _LONGEST_DELAY)


def _decode(record: StoredEmission) -> Emission | None:
    """Return a record's event, or None if it is invalid: another program's record must not fail every reader."""
    what = f"the event at {record.position}"
    try:
        data = values.check_limits(values.parse(record.payload, what), what, size=LARGEST_PAYLOAD, depth=200)
    except FoxflowError as error:
        log.warning("%s; passing over it", error)
        return None
    return Emission(record.position, record.id, record.name, data)
