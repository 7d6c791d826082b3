"""Triggers as they were applied, and their firings. The firings that are still `queued` are the queue."""

import json
import time
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from typing import Any, Literal, NamedTuple

from foxflow.engine.store.database import Database, decoding
from foxflow.model.errors import Failure
from foxflow.model.flow import FlowSettings
from foxflow.model.settings import load
from foxflow.model.triggers import TriggerSpec
from foxflow.model.values import Json, Object, encode

FiringState = Literal["queued", "started", "skipped", "missed", "failed"]

_REMEMBERED = 10_000
_FIRINGS = "SELECT id, at, state, run_id, error FROM firings WHERE trigger_id = ?"


@dataclass(frozen=True)
class StoredTrigger:
    id: str
    flow_id: str
    flow_name: str
    number: int
    enabled: bool
    armed_at: float
    keys: Object
    position: Json
    """How far its source has got, in the source's own terms."""
    error: Object | None

    @cached_property
    def spec(self) -> TriggerSpec:
        """Raises if the keys no longer hold on this machine, as when their time zone has been uninstalled."""
        return _spec(self.keys)


class Firing(NamedTuple):
    id: str
    at: float
    state: FiringState
    run_id: str | None
    error: Failure | None


class TriggerStore:
    def __init__(self, database: Database) -> None:
        self._db = database

    async def all(self, flow_id: str | None = None) -> list[StoredTrigger]:
        rows = await self._db.read(
            "SELECT triggers.id, flow_id, name, number, enabled, armed_at, spec, position, error"
            " FROM triggers JOIN flows ON flows.id = flow_id WHERE ?1 IS NULL OR flow_id = ?1 ORDER BY name, number",
            flow_id,
        )
        return [_trigger(*row) for row in rows]

    def put(self, flow_id: str, written: list[Object]) -> None:
        """A trigger that listens to the same thing as before keeps its switch, its position and its queue."""
        ids, seen = [], Counter[str]()
        for number, keys in enumerate(written, 1):
            spec = _spec(keys)
            seen[subject := encode([flow_id, spec.kind, spec.subject])] += 1
            ids.append(sha256(f"{subject}{seen[subject]}".encode()).hexdigest()[:32])
            self._db.write(
                "INSERT INTO triggers (id, flow_id, number, spec, armed_at) VALUES (?, ?, ?, ?, ?)"
                " ON CONFLICT (id) DO UPDATE SET number = excluded.number, spec = excluded.spec",
                (ids[-1], flow_id, number, encode(keys), time.time()),
            )
        self._db.write(
            "DELETE FROM triggers WHERE flow_id = ? AND id NOT IN (SELECT value FROM json_each(?))",
            (flow_id, encode(ids)),
        )

    def switch(self, trigger_id: str, *, enabled: bool) -> None:
        """Nothing from before a trigger was switched off, or from while it was, fires later."""
        self._db.write(
            "UPDATE triggers SET enabled = ?1, armed_at = ?2, position = NULL WHERE id = ?3 AND enabled != ?1",
            (enabled, time.time(), trigger_id),
        )
        if not enabled:
            self._db.write(
                "UPDATE firings SET state = 'skipped', data = NULL WHERE trigger_id = ? AND state = 'queued'",
                (trigger_id,),
            )

    def advance(self, trigger_id: str, position: Json) -> None:
        self._db.write("UPDATE triggers SET position = ? WHERE id = ? AND enabled", (encode(position), trigger_id))

    def blame(self, trigger_id: str, error: Failure) -> None:
        self._db.write("UPDATE triggers SET error = ? WHERE id = ?", (encode({**error, "at": time.time()}), trigger_id))

    def add(self, trigger_id: str, firing: Firing, data: Json, delivery: str | None) -> None:
        """It does nothing if the trigger has just been removed or switched off."""
        self._db.write(
            "INSERT INTO firings (trigger_id, id, at, state, data, delivery)"
            " SELECT id, ?, ?, ?, ?, ? FROM triggers WHERE id = ? AND enabled",
            (firing.id, firing.at, firing.state, encode(data), delivery, trigger_id),
        )
        self._db.write(
            "DELETE FROM firings WHERE trigger_id = ?1 AND state != 'queued'"
            " AND seq <= (SELECT seq FROM firings WHERE trigger_id = ?1 ORDER BY seq DESC LIMIT 1 OFFSET ?2)",
            (trigger_id, _REMEMBERED),
        )

    def settle(self, firing_id: str, state: FiringState, run_id: str | None, error: Failure | None) -> None:
        self._db.write(
            "UPDATE firings SET state = ?, run_id = ?, error = ?, data = NULL WHERE id = ?",
            (state, run_id, encode(error), firing_id),
        )

    async def queue(self, trigger_id: str) -> list[Firing]:
        return await self._firings("AND state = 'queued' ORDER BY seq", trigger_id)

    async def latest(self, trigger_id: str) -> Firing | None:
        return next(iter(await self._firings("ORDER BY seq DESC LIMIT 1", trigger_id)), None)

    async def find(self, trigger_id: str, firing_id: str) -> Firing | None:
        return next(iter(await self._firings("AND id = ?", trigger_id, firing_id)), None)

    async def delivered(self, trigger_id: str, delivery: str) -> Firing | None:
        """A delivery that started no run may be tried again."""
        found = await self._firings("AND delivery = ? AND state IN ('queued', 'started')", trigger_id, delivery)
        return next(iter(found), None)

    async def data(self, firing_id: str) -> Json:
        """None once the firing has left the queue."""
        rows = await self._db.read("SELECT data FROM firings WHERE id = ? AND state = 'queued'", firing_id)
        return _decoded(rows[0][0]) if rows else None

    async def _firings(self, clause: str, *parameters: str) -> list[Firing]:
        rows = await self._db.read(f"{_FIRINGS} {clause}", *parameters)
        return [Firing(firing_id, at, state, run, _decoded(error)) for firing_id, at, state, run, error in rows]


def _trigger(*row: Any) -> StoredTrigger:
    trigger_id, flow_id, name, number, enabled, armed_at, *texts = row
    keys, position, error = map(_decoded, texts)
    return StoredTrigger(trigger_id, flow_id, name, number, bool(enabled), armed_at, keys, position, error)


def _spec(keys: Object) -> TriggerSpec:
    return load(FlowSettings, {"triggers": [keys]}).triggers[0]


def _decoded(text: str | None) -> Json:
    with decoding("a trigger"):
        return text and json.loads(text)
