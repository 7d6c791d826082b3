"""The journals of runs. The `runs` and `cache` tables are summaries of them, written in the same transactions."""

import json
from collections.abc import AsyncGenerator, Sequence
from typing import Any, NamedTuple

from foxflow.engine.plan import Plan
from foxflow.engine.scheduler.fold import apply
from foxflow.engine.scheduler.lookups import is_genuine
from foxflow.engine.scheduler.state import Run, RunState
from foxflow.engine.store.database import Database, decoding
from foxflow.engine.store.large_values import LargeValues
from foxflow.model.errors import Failure
from foxflow.model.events import Event, EventType
from foxflow.model.settings import type_adapter
from foxflow.model.usage import Usage
from foxflow.model.values import Json, Object, encode

_PAGE = 256

_APPEND = "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
_EVENTS = "SELECT seq, at, kind, node, node_id, attempt, value, digest, error, facts FROM events WHERE run_id = ?"
_RUNS = "SELECT runs.id, flow_id, name, state, started_at, ended_at FROM runs JOIN flows ON flows.id = flow_id"


class RunSummary(NamedTuple):
    id: str
    flow_id: str
    flow_name: str
    state: RunState
    started_at: float
    ended_at: float | None


class Cached(NamedTuple):
    run_id: str
    node: str | None
    value: Json
    usage: Usage | None


class Journal:
    def __init__(self, database: Database) -> None:
        self._db = database

    def begin(self, run: Run) -> None:
        plan = type_adapter(Plan).dump_json(run.plan, exclude_defaults=True, by_alias=True).decode()
        self._db.write("INSERT INTO runs VALUES (?, ?, 'running', 0, NULL)", (run.id, run.plan.flow_id))
        self._db.write("INSERT INTO plans VALUES (?, ?)", (run.id, plan))

    def append(self, run: Run, events: Sequence[Event], values: LargeValues) -> None:
        for event in events:
            value, digest = values.stored(event.value)
            error = encode(event.error) if event.error else None
            facts = encode(event.facts) if event.facts else None
            place = (event.node, event.node_id, event.attempt)
            self._db.write(_APPEND, (run.id, event.seq, event.at, str(event.kind), *place, value, digest, error, facts))
            if event.kind in (EventType.NODE_COMPLETED, EventType.ATTEMPT_SETTLED):
                self._cache(run, event)
            elif event.node is None:
                self._db.write(
                    "UPDATE runs SET state = ?, started_at = ?, ended_at = ? WHERE id = ?",
                    (run.state, run.started_at, run.ended_at, run.id),
                )

    def abandon(self, run_id: str, error: Failure, now: float) -> None:
        """Fail an open run that cannot be folded."""
        facts = {"state": "failed", "usage": Usage().shown()}
        self._db.write(
            "INSERT INTO events (run_id, seq, at, kind, error, facts)"
            " SELECT ?1, coalesce(max(seq), 0) + 1, ?2, ?3, ?4, ?5 FROM events WHERE run_id = ?1",
            (run_id, now, EventType.RUN_FINISHED.value, encode(error), encode(facts)),
        )
        self._db.write("UPDATE runs SET state = 'failed', ended_at = ? WHERE id = ?", (now, run_id))

    def delete(self, run_id: str) -> None:
        self._db.write("DELETE FROM runs WHERE id = ?", (run_id,))

    async def cached(self, key: str, since: float) -> Cached | None:
        for run_id, seq, usage in await self._db.read(
            "SELECT run_id, seq, usage FROM cache WHERE key = ? AND at >= ?", key, since
        ):
            for row in await self._db.read(f"{_EVENTS} AND seq = ?", run_id, seq):
                event, spent = await self._event(run_id, row, {}), json.loads(usage)
                return Cached(run_id, event.node, event.value, spent and Usage(*spent))
        return None

    async def fold_if_kept(self, run_id: str) -> Run | None:
        return await self.fold(run_id) if await self.summary(run_id) else None

    async def fold(self, run_id: str) -> Run:
        with decoding(f"the run {run_id}"):
            [(plan,)] = await self._db.read("SELECT plan FROM plans WHERE run_id = ?", run_id)
            run = Run(run_id, type_adapter(Plan).validate_python(json.loads(plan)))
        async for event in self.events(run_id):
            apply(run, event)
        return run

    async def events(self, run_id: str, after: int = 0, *, flush: bool = True) -> AsyncGenerator[Event, None]:
        """The committed events. Those that carried one value share one copy of it."""
        large: dict[bytes, Json] = {}
        while rows := await self._db.read(
            f"{_EVENTS} AND seq > ? ORDER BY seq LIMIT {_PAGE}", run_id, after, flush=flush
        ):
            with decoding(f"the run {run_id}"):
                for row in rows:
                    yield await self._event(run_id, row, large)
            if len(rows) < _PAGE:
                return
            after = rows[-1][0]

    async def last_event(self, run_id: str) -> Event:
        with decoding(f"the run {run_id}"):
            [row] = await self._db.read(f"{_EVENTS} ORDER BY seq DESC LIMIT 1", run_id)
            return await self._event(run_id, row, {})

    async def ending(self, run_id: str) -> tuple[Failure | None, Object]:
        """The error and the facts of the last event, without its value, which may be large."""
        query = "SELECT error, facts FROM events WHERE run_id = ? ORDER BY seq DESC LIMIT 1"
        with decoding(f"the run {run_id}"):
            for error, facts in await self._db.read(query, run_id):
                return error and json.loads(error), json.loads(facts or "{}")
        return None, {}

    async def latest(self, run_id: str, address: str, kinds: Sequence[EventType], limit: int) -> list[Event]:
        """One instance's last few events of these kinds, oldest first, without their large values."""
        query = f"{_EVENTS} AND node = ? AND kind IN ({', '.join('?' * len(kinds))}) ORDER BY seq DESC LIMIT ?"
        rows = await self._db.read(query, run_id, address, *(kind.value for kind in kinds), limit)
        with decoding(f"the run {run_id}"):
            return [await self._event(run_id, (*row[:7], None, *row[8:]), {}) for row in reversed(rows)]

    async def summary(self, run_id: str) -> RunSummary | None:
        rows = await self._db.read(f"{_RUNS} WHERE runs.id = ?", run_id)
        return RunSummary(*rows[0]) if rows else None

    async def summaries(self, flow_id: str | None = None, limit: int | None = None) -> list[RunSummary]:
        """Newest first."""
        where, flow = ("WHERE flow_id = ?", [flow_id]) if flow_id else ("", [])
        rows = await self._db.read(f"{_RUNS} {where} ORDER BY runs.rowid DESC LIMIT ?", *flow, limit or -1)
        return [RunSummary(*row) for row in rows]

    async def open_run_ids(self) -> list[str]:
        rows = await self._db.read("SELECT id FROM runs INDEXED BY open_runs WHERE ended_at IS NULL ORDER BY rowid")
        return [run_id for (run_id,) in rows]

    def _cache(self, run: Run, event: Event) -> None:
        """An agent that has pushed says what it spent only as it exits, when the flows around it may have ended."""
        instance = run.instances.get(str(event.node))
        if event.kind is EventType.NODE_COMPLETED:
            if instance and instance.cache_key and is_genuine(instance):
                row = (instance.cache_key, run.id, event.seq, event.at, encode(instance.usage))
                self._db.write("INSERT OR REPLACE INTO cache VALUES (?, ?, ?, ?, ?)", row)
            return
        while instance:
            if instance.cache_key:
                settled = (encode(instance.usage), instance.cache_key, run.id)
                self._db.write("UPDATE cache SET usage = ? WHERE key = ? AND run_id = ?", settled)
            instance = instance.above

    async def _event(self, run_id: str, row: Any, large: dict[bytes, Json]) -> Event:
        seq, at, kind, node, node_id, attempt, value, digest, error, facts = row
        if digest and digest not in large:
            query = "SELECT value FROM large_values WHERE run_id = ? AND digest = ?"
            [(text,)] = await self._db.read(query, run_id, digest)
            large[digest] = json.loads(text)
        value = large[digest] if digest else value and json.loads(value)
        error, facts = error and json.loads(error), json.loads(facts) if facts else {}
        return Event(EventType(kind), node, node_id, attempt, value, error, facts, seq, at)
