"""Triggers as they were applied, and their firings. The firings that are still `queued` are the queue."""

import json
import os
import time
from collections import Counter
from collections.abc import Mapping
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

_MAX_FIRINGS_KEPT = 10_000
_SELECT_FIRINGS = "SELECT id, at, state, run_id, error FROM firings WHERE trigger_id = ?"
_SAVE_FILE = "INSERT OR REPLACE INTO watched_files SELECT id, ?2, ?3 FROM triggers WHERE id = ?1"
_FORGET_FILE = "DELETE FROM watched_files WHERE trigger_id = ? AND path = ?"


class TriggerError(Failure):
    """A trigger's last error, with its time."""

    at: float


@dataclass(frozen=True)
class StoredTrigger:
    """A trigger of a stored flow. `definition` is its entry under `triggers`, as written."""

    id: str
    flow_id: str
    flow_name: str
    number: int
    enabled: bool
    armed_at: float
    definition: Object
    position: Json
    """How far its source has got, in the source's own terms."""
    error: TriggerError | None

    def __str__(self) -> str:
        return f"trigger {self.number} of the flow {self.flow_name!r}"

    @cached_property
    def spec(self) -> TriggerSpec:
        """The parsed definition. It raises if that is no longer valid, as when its time zone has been uninstalled."""
        return _load_spec(self.definition)


class Firing(NamedTuple):
    """One occasion on which a trigger fired, and what became of it."""

    id: str
    at: float
    state: FiringState
    run_id: str | None
    error: Failure | None


class TriggerStore:
    """Reads and writes the `triggers`, `firings` and `watched_files` tables."""

    def __init__(self, database: Database) -> None:
        self._db = database

    async def all(self, flow_id: str | None = None) -> list[StoredTrigger]:
        rows = await self._db.read(
            "SELECT triggers.id, flow_id, name, number, enabled, armed_at, spec, position, error"
            " FROM triggers JOIN flows ON flows.id = flow_id WHERE ?1 IS NULL OR flow_id = ?1 ORDER BY name, number",
            flow_id,
        )
        return [_trigger_from_row(*row) for row in rows]

    def put(self, flow_id: str, definitions: list[Object]) -> None:
        """Replace a flow's triggers. One that listens to the same thing keeps its switch, position and queue."""
        ids, seen = [], Counter[str]()
        for number, definition in enumerate(definitions, 1):
            spec = _load_spec(definition)
            seen[subject := encode([flow_id, spec.kind, spec.subject])] += 1
            ids.append(sha256(f"{subject}{seen[subject]}".encode()).hexdigest()[:32])
            self._db.write(
                "INSERT INTO triggers (id, flow_id, number, spec, armed_at) VALUES (?, ?, ?, ?, ?)"
                " ON CONFLICT (id) DO UPDATE SET number = excluded.number, spec = excluded.spec",
                (ids[-1], flow_id, number, encode(definition), time.time()),
            )
        self._db.write(
            "DELETE FROM triggers WHERE flow_id = ? AND id NOT IN (SELECT value FROM json_each(?))",
            (flow_id, encode(ids)),
        )

    def set_enabled(self, trigger_id: str, *, enabled: bool) -> None:
        """Enable or disable a trigger. Nothing from before it was disabled, or from while it was, fires later."""
        self._db.write(
            "UPDATE triggers SET enabled = ?1, armed_at = ?2, position = NULL WHERE id = ?3 AND enabled != ?1",
            (enabled, time.time(), trigger_id),
        )
        if not enabled:
            self._db.write(
                "UPDATE firings SET state = 'skipped', data = NULL WHERE trigger_id = ? AND state = 'queued'",
                (trigger_id,),
            )

    def save_position(self, trigger_id: str, position: Json) -> None:
        self._db.write("UPDATE triggers SET position = ? WHERE id = ? AND enabled", (encode(position), trigger_id))

    def record_error(self, trigger_id: str, error: Failure) -> None:
        self._db.write("UPDATE triggers SET error = ? WHERE id = ?", (encode({**error, "at": time.time()}), trigger_id))

    def add_firing(self, trigger_id: str, firing: Firing, trigger_input: Json, delivery: str | None) -> None:
        """Store a firing and forget the oldest, unless the trigger has just been removed or disabled."""
        self._db.write(
            "INSERT INTO firings (trigger_id, id, at, state, data, delivery)"
            " SELECT id, ?, ?, ?, ?, ? FROM triggers WHERE id = ? AND enabled",
            (firing.id, firing.at, firing.state, encode(trigger_input), delivery, trigger_id),
        )
        self._db.write(
            "DELETE FROM firings WHERE trigger_id = ?1 AND state != 'queued'"
            " AND seq <= (SELECT seq FROM firings WHERE trigger_id = ?1 ORDER BY seq DESC LIMIT 1 OFFSET ?2)",
            (trigger_id, _MAX_FIRINGS_KEPT),
        )

    def finish_firing(self, firing_id: str, state: FiringState, run_id: str | None, error: Failure | None) -> None:
        self._db.write(
            "UPDATE firings SET state = ?, run_id = ?, error = ?, data = NULL WHERE id = ?",
            (state, run_id, encode(error), firing_id),
        )

    def replace_firing_input(self, firing_id: str, trigger_input: Json) -> None:
        self._db.write(
            "UPDATE firings SET data = ? WHERE id = ? AND state = 'queued'", (encode(trigger_input), firing_id)
        )

    def save_watched_files(self, trigger_id: str, stamps: Mapping[str, str | None]) -> None:
        """Store the stamp of each of these paths, or forget the path if it has none."""
        for path, stamp in stamps.items():
            if stamp is None:
                self._db.write(_FORGET_FILE, (trigger_id, os.fsencode(path)))
            else:
                self._db.write(_SAVE_FILE, (trigger_id, os.fsencode(path), stamp))

    async def watched_files(self, trigger_id: str) -> dict[str, str]:
        """Return the stamps that a `watch` trigger has stored, by path."""
        rows = await self._db.read("SELECT path, stamp FROM watched_files WHERE trigger_id = ?", trigger_id)
        return {os.fsdecode(path): stamp for path, stamp in rows}

    async def ended_runs_among(self, run_ids: list[str]) -> list[tuple[str, str]]:
        """Return the id and the flow of each of these runs that a trigger started and that has ended, newest first."""
        rows = await self._db.read(
            "SELECT id, flow_id FROM runs WHERE id IN (SELECT value FROM json_each(?)) AND ended_at IS NOT NULL"
            " AND EXISTS (SELECT 1 FROM firings WHERE run_id = runs.id) ORDER BY rowid DESC",
            encode(run_ids),
        )
        return [(run_id, flow_id) for run_id, flow_id in rows]

    async def queued_firings(self, trigger_id: str) -> list[Firing]:
        return await self._select_firings("AND state = 'queued' ORDER BY seq", trigger_id)

    async def latest_firing(self, trigger_id: str) -> Firing | None:
        return next(iter(await self._select_firings("ORDER BY seq DESC LIMIT 1", trigger_id)), None)

    async def find_firing(self, trigger_id: str, firing_id: str) -> Firing | None:
        return next(iter(await self._select_firings("AND id = ?", trigger_id, firing_id)), None)

    async def find_delivery(self, trigger_id: str, delivery: str) -> Firing | None:
        """Return the firing that has this delivery id. One that started no run does not count."""
        found = await self._select_firings("AND delivery = ? AND state IN ('queued', 'started')", trigger_id, delivery)
        return next(iter(found), None)

    async def firing_input(self, firing_id: str) -> Json:
        """Return the `inputs.trigger` for a firing's run, or None once the firing has left the queue."""
        rows = await self._db.read("SELECT data FROM firings WHERE id = ? AND state = 'queued'", firing_id)
        return _decode(rows[0][0]) if rows else None

    async def _select_firings(self, clause: str, *parameters: str) -> list[Firing]:
        rows = await self._db.read(f"{_SELECT_FIRINGS} {clause}", *parameters)
        return [Firing(firing_id, at, state, run_id, _decode(error)) for firing_id, at, state, run_id, error in rows]


def _trigger_from_row(*row: Any) -> StoredTrigger:
    trigger_id, flow_id, name, number, enabled, armed_at, *texts = row
    definition, position, error = map(_decode, texts)
    return StoredTrigger(trigger_id, flow_id, name, number, bool(enabled), armed_at, definition, position, error)


def _load_spec(definition: Object) -> TriggerSpec:
    return load(FlowSettings, {"triggers": [definition]}).triggers[0]


def _decode(text: str | None) -> Json:
    with decoding("a trigger"):
        return text and json.loads(text)
