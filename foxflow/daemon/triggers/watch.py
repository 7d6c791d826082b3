"""The `watch` trigger. The kernel does not say who changed a file, so a run's own writes are known by their time."""

import asyncio
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import aclosing, suppress
from pathlib import Path

from watchfiles import Change, awatch

from foxflow.daemon.triggers.queue import TriggerQueue
from foxflow.model.concurrency import background_tasks
from foxflow.model.errors import FoxflowError
from foxflow.model.globs import matches_glob
from foxflow.model.triggers import WatchTrigger
from foxflow.model.values import replace_surrogates
from foxflow.model.workspace import STATE_DIRECTORY

_IGNORED_DIRECTORIES = {".git", STATE_DIRECTORY}
_MAX_PATHS = 1000
_MAX_DEBOUNCES = 10
_RECENT_RUNS = 16
_CLOCK_TICK = 0.02
"""A file's times come from a coarse clock, which lags by up to this."""
_MAX_BATCH_AGE = 0.5

_Span = tuple[float, float]


def is_watched(spec: WatchTrigger, path: str) -> bool:
    parts = path.split("/")
    return (
        _IGNORED_DIRECTORIES.isdisjoint(parts)
        and _any_match(spec.watch, parts)
        and not _any_match(spec.ignore or (), parts)
    )


def _any_match(globs: Iterable[str], parts: Sequence[str]) -> bool:
    return any(matches_glob(parts, glob.split("/")) for glob in globs)


class WatchSource:
    """Fires after each burst of changes to the watched files."""

    async def listen(self, spec: WatchTrigger, queue: TriggerQueue) -> None:
        debouncer = _Debouncer()
        async with background_tasks(_watch_changes(spec, queue, debouncer)):
            while True:
                paths, more = await debouncer.take(spec.debounce)
                await queue.fire_or_drop({"paths": paths, "more": more})


class _Debouncer:
    """Collects changed paths into bursts."""

    def __init__(self) -> None:
        self._paths: set[str] = set()
        self._more = False
        self._changed = asyncio.Event()

    def add(self, path: str) -> None:
        if len(self._paths) < _MAX_PATHS:
            self._paths.add(path)
        self._more |= path not in self._paths
        self._changed.set()

    async def take(self, quiet: float) -> tuple[list[str], bool]:
        """Return the paths of the next burst, and whether there were more than it could keep.

        The wait for quiet is limited, or a file that keeps changing would hold back all the others.
        """
        await self._changed.wait()
        with suppress(TimeoutError):
            async with asyncio.timeout(quiet * _MAX_DEBOUNCES):
                while True:
                    self._changed.clear()
                    async with asyncio.timeout(quiet):
                        await self._changed.wait()
        taken = sorted(self._paths), self._more
        self._paths, self._more = set(), False
        self._changed.clear()
        return taken


async def _watch_changes(spec: WatchTrigger, queue: TriggerQueue, debouncer: _Debouncer) -> None:
    """Give the debouncer every watched path that changes, except for the changes of the flow's own runs."""
    root = queue.engine.workspace.root

    def is_relevant(change: Change, path: str) -> bool:
        return path != root and _IGNORED_DIRECTORIES.isdisjoint(path.removeprefix(root).split("/"))

    recursive = any("/" in glob or glob == "**" for glob in spec.watch)
    batches = awatch(root, watch_filter=is_relevant, debounce=200, recursive=recursive, ignore_permission_denied=True)
    queue.mark_listening()  # nobody sees this before `awatch` first waits, by when its watches are in place
    try:
        async with aclosing(batches):
            async for batch in batches:
                times = await asyncio.to_thread(change_times, spec, root, batch, time.time(), recursive=recursive)
                spans = await _run_spans(queue) if times and not spec.while_running else []
                for path, (earliest, latest) in times.items():
                    if not any(start - _CLOCK_TICK <= latest and earliest <= end for start, end in spans):
                        debouncer.add(replace_surrogates(path))
    except RuntimeError as error:  # as watchfiles reports a fault of the watcher itself
        raise FoxflowError("EIO", f"cannot watch the workspace: {error}") from error


def change_times(
    spec: WatchTrigger, root: str, batch: Iterable[tuple[Change, str]], now: float, *, recursive: bool
) -> dict[str, _Span]:
    """Return the earliest and the latest time at which each watched path in the batch may have changed.

    A new directory is walked, since its files may have come before the watch on it. A removal is dated by its
    directory, which may have changed again since, so its time is known only to within a batch.
    """
    times = {}
    for change, reported in batch:
        for path in (reported, *(_files_under(reported) if recursive and change is Change.added else ())):
            if is_watched(spec, name := os.path.relpath(path, root)):
                at = max(_changed_at(Path(path)), _changed_at(Path(reported)))
                earliest = at if os.path.lexists(path) else min(at, now - _MAX_BATCH_AGE)
                times[name] = (earliest, at)
    return times


def _files_under(directory: str) -> Iterator[str]:
    for parent, _, names in () if os.path.islink(directory) else os.walk(directory):
        yield from (os.path.join(parent, name) for name in names)


async def _run_spans(queue: TriggerQueue) -> list[_Span]:
    engine, flow_id = queue.engine, queue.trigger.flow_id
    runs = await engine.journal.summaries(flow_id, _RECENT_RUNS)
    spans = [(run.started_at, run.ended_at or time.time()) for run in runs]
    return spans + [(runner.run.started_at, time.time()) for runner in engine.runs.of_flow(flow_id)]


def _changed_at(path: Path) -> float:
    """Return when the path last changed or, if it has been removed, when the directory that held it did."""
    for each in (path, *path.parents):
        with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
            return each.lstat().st_ctime
    return time.time()
