"""Comparing the watched files with what is stored of them, and firing after each burst of changes."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from foxflow.daemon.triggers.queue import TriggerQueue
from foxflow.daemon.triggers.watch.notifiers import make_notifier
from foxflow.daemon.triggers.watch.own_changes import (
    MAX_RUNS_IN_A_ROW,
    OwnChangeDetector,
    change_time,
    removal_time,
    run_times,
)
from foxflow.daemon.triggers.watch.tree import WatchedTree, is_under, is_watched
from foxflow.model.concurrency import background_tasks
from foxflow.model.errors import failure
from foxflow.model.triggers import WatchTrigger
from foxflow.model.values import Object, replace_surrogates

_MAX_PATHS = 1000
_MAX_DEBOUNCES = 10


class WatchSource:
    """Fires after each burst of changes to the watched files."""

    async def listen(self, spec: WatchTrigger, queue: TriggerQueue) -> None:
        await _Watch(spec, queue).serve()


class _Change(NamedTuple):
    stamp: str | None
    """None if the path was removed."""
    at: float


class _Watch:
    """One armed trigger. A path's stamp is stored with the firing that reports it, so a crash loses no change."""

    def __init__(self, spec: WatchTrigger, queue: TriggerQueue) -> None:
        self._spec = spec
        self._queue = queue
        self._tree = WatchedTree(spec, queue.engine.workspace)
        self._notifier = make_notifier(queue.engine.workspace.root, self._tree.concerns)
        self._own_changes = OwnChangeDetector()
        self._stamps: dict[str, str] = {}
        """The files as they were last seen."""
        self._burst: dict[str, str | None] = {}
        """The changes that have not fired, and so are not stored."""
        self._changed = asyncio.Event()

    async def serve(self) -> None:
        async with self._notifier.listening():
            await self._catch_up()
            self._queue.mark_listening()
            async with background_tasks(self._fire_bursts()):
                while True:
                    await self._take(await self._compare(await self._notifier.next_batch()))

    async def _catch_up(self) -> None:
        """Find what has changed since the trigger last listened. What it did not watch then is only noted."""
        queue, position = self._queue, self._queue.position
        self._stamps = await queue.store.watched_files(queue.trigger.id)
        changes = await self._compare({})
        specs = (self._spec, replace(self._spec, ignore=position["ignore"])) if position else None
        new = [path for path in changes if not (specs and all(is_watched(spec, path) for spec in specs))]
        self._store({path: changes.pop(path).stamp for path in new})
        queue.save_position({"ignore": self._spec.ignore})
        await self._take(changes)
        await queue.engine.database.committed()

    async def _compare(self, heard: Mapping[str, float]) -> dict[str, _Change]:
        """Return what has changed at and under the paths that were heard of, or anywhere if there are none."""
        changes = await asyncio.to_thread(self._scan, tops := set(heard or [""]), heard)
        self._notifier.end_scan(tops)
        return changes

    def _scan(self, tops: set[str], heard: Mapping[str, float]) -> dict[str, _Change]:
        outermost = (top for top in tops if not (top and is_under(top.rpartition("/")[0], tops)))
        found, changes = self._tree.scan(outermost, self._notifier.add_directory), {}
        for path in [path for path in self._stamps.keys() - found.keys() if is_under(path, tops)]:
            changes[path] = _Change(None, removal_time(path, self._tree.changed_at(path), heard))
            del self._stamps[path]
        for path, (stamp, changed_at) in found.items():
            if stamp != self._stamps.get(path):
                changes[path], self._stamps[path] = _Change(stamp, change_time(path, changed_at, heard)), stamp
        return changes

    async def _take(self, changes: Mapping[str, _Change]) -> None:
        """Add changes to the burst, except for those of the flow's own runs."""
        own = await self._find_own({path: change.at for path, change in changes.items()})
        self._store({path: changes[path].stamp for path in own if path not in self._burst})
        self._burst |= {
            path: change.stamp for path, change in changes.items() if path in self._burst or path not in own
        }
        if len(own) < len(changes):
            self._changed.set()

    async def _find_own(self, changed_at: Mapping[str, float]) -> set[str]:
        if self._spec.while_running or not changed_at:
            return set()
        runs = await run_times(self._queue.engine, self._queue.trigger.flow_id, min(changed_at.values()))
        own = self._own_changes.find(changed_at, runs)
        if own.looping:
            cause = f"watched files have changed during more than {MAX_RUNS_IN_A_ROW} runs in a row"
            path = replace_surrogates(min(own.looping))
            remedy = "`ignore` what the flow writes, or set `while_running` if it writes nothing that it watches"
            message = f"{cause}, so the change to {path!r} is taken for the flow's own; {remedy}"
            self._queue.record_error(failure("ELIMIT", message))
        return own.paths

    async def _fire_bursts(self) -> None:
        while True:
            await self._wait_for_quiet()
            await self._queue.fire_or_merge(self._firing_data, self._end_burst)

    async def _wait_for_quiet(self) -> None:
        """Wait for a burst to end. That is limited, or a file that keeps changing would hold back all the others."""
        await self._changed.wait()
        with suppress(TimeoutError):
            async with asyncio.timeout(self._spec.debounce * _MAX_DEBOUNCES):
                while True:
                    self._changed.clear()
                    async with asyncio.timeout(self._spec.debounce):
                        await self._changed.wait()

    def _firing_data(self, earlier: Object) -> Object:
        """Return the paths of the burst, with those of an earlier firing that is still waiting."""
        paths = sorted({*map(replace_surrogates, self._burst), *earlier.get("paths", ())})
        return {"paths": paths[:_MAX_PATHS], "more": len(paths) > _MAX_PATHS or earlier.get("more", False)}

    def _end_burst(self) -> None:
        self._store(self._burst)
        self._burst = {}
        self._changed.clear()

    def _store(self, stamps: Mapping[str, str | None]) -> None:
        self._queue.store.save_watched_files(self._queue.trigger.id, stamps)
