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
    """The hub's server may yet come back."""


class Emission(NamedTuple):
    position: Position
    """Reading from here gives the events that follow this one."""
    id: str
    name: str
    data: Json


class Record(NamedTuple):
    """An event as it is stored. Any program may have written it."""

    position: Position
    id: str
    name: str
    payload: str


class Hub(ABC):
    def __init__(self) -> None:
        self._watching = asyncio.Lock()
        self._sightings = 0

    @abstractmethod
    async def position(self) -> Position:
        """The present end of the log."""

    async def publish(self, event_id: str, name: str, data: Json, *, patience: float = 0) -> None:
        """Returns once the hub has the event. While it keeps one with this id, it takes no other."""
        payload = values.encode(data)
        if (size := len(payload.encode())) > LARGEST_PAYLOAD:
            raise FoxflowError("ELIMIT", f"an event's payload may have {LARGEST_PAYLOAD:,} bytes, not {size:,}")
        await _persist(partial(self._append, event_id, name, payload), patience)

    async def read(self, after: Position, name: str | None = None) -> AsyncGenerator[Emission, None]:
        """Every later event, or those of one name, in order and without end. An outage only delays it."""
        while True:
            for record in await _persist(partial(self._next_page, after), inf):
                after = record.position
                if name in (None, record.name) and (emission := _decoded(record)):
                    yield emission

    async def _next_page(self, after: Position) -> list[Record]:
        """However many readers have caught up, one of them watches the hub, and the others queue behind it.

        A sighting since a reader last looked means that the watcher may be ahead of it, so it looks again.
        """
        while True:
            sightings = self._sightings
            if page := await self._fetch(after):
                self._sightings += 1
                return page
            if sightings == self._sightings:
                async with self._watching:
                    if sightings == self._sightings:
                        try:
                            await self._watch(after)
                        finally:
                            self._sightings += 1

    @abstractmethod
    async def close(self) -> None: ...

    @abstractmethod
    async def _append(self, event_id: str, name: str, payload: str) -> None:
        """Store it unless its id is known, and see that old events are trimmed."""

    @abstractmethod
    async def _fetch(self, after: Position) -> list[Record]:
        """At most `PAGE` records, and none only if there are none."""

    @abstractmethod
    async def _watch(self, after: Position) -> None:
        """Returns once there is a later record, which may be at once."""


async def _persist(request: Callable[[], Awaitable[T]], patience: float) -> T:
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


def _decoded(record: Record) -> Emission | None:
    """A stranger's bad record must not fail every reader of the stream."""
    what = f"the event at {record.position}"
    try:
        data = values.check_limits(values.parse(record.payload, what), what, size=LARGEST_PAYLOAD, depth=200)
    except FoxflowError as error:
        log.warning("%s; passing over it", error)
        return None
    return Emission(record.position, record.id, record.name, data)
