"""`watch`. The kernel does not say who changed a file, so a run's own writes are told by when they were made."""

import asyncio
import os
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import aclosing, suppress
from fnmatch import fnmatchcase
from pathlib import Path

from watchfiles import Change, awatch

from foxflow.daemon.triggers.queue import TriggerQueue
from foxflow.model.errors import FoxflowError
from foxflow.model.triggers import WatchTrigger
from foxflow.model.values import replace_surrogates
from foxflow.model.workspace import STATE_DIRECTORY

_UNWATCHED = {".git", STATE_DIRECTORY}
_MOST_PATHS = 1000
_MOST_DEBOUNCES = 10
_RECENT_RUNS = 16
_CLOCK_TICK = 0.02
"""A file's times come from a coarse clock, which lags by up to this."""
_OLDEST_IN_BATCH = 0.5

_Span = tuple[float, float]


def is_watched(spec: WatchTrigger, path: str) -> bool:
    parts = path.split("/")
    return _UNWATCHED.isdisjoint(parts) and _any_match(spec.watch, parts) and not _any_match(spec.ignore or (), parts)


def _any_match(globs: Iterable[str], parts: Sequence[str]) -> bool:
    return any(_matches(glob.split("/"), parts) for glob in globs)


def _matches(glob: Sequence[str], parts: Sequence[str]) -> bool:
    """`reached` holds each number of parts that the glob so far can stand for."""
    reached = {0}
    for piece in glob:
        if piece == "**" and reached:
            reached = set(range(min(reached), len(parts) + 1))
        else:
            reached = {count + 1 for count in reached if count < len(parts) and fnmatchcase(parts[count], piece)}
    return len(parts) in reached


class Watcher:
    async def listen(self, spec: WatchTrigger, post: TriggerQueue) -> None:
        burst = _Burst()
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(_gather(spec, post, burst))
            while True:
                paths, more = await burst.take(spec.debounce)
                await post.fire_or_drop({"paths": paths, "more": more})


class _Burst:
    def __init__(self) -> None:
        self._paths: set[str] = set()
        self._more = False
        self._grown = asyncio.Event()

    def add(self, path: str) -> None:
        if len(self._paths) < _MOST_PATHS:
            self._paths.add(path)
        self._more |= path not in self._paths
        self._grown.set()

    async def take(self, quiet: float) -> tuple[list[str], bool]:
        """Waits for changes and then for quiet, but not for ever: a file that never rests would hold all back."""
        await self._grown.wait()
        with suppress(TimeoutError):
            async with asyncio.timeout(quiet * _MOST_DEBOUNCES):
                while True:
                    self._grown.clear()
                    async with asyncio.timeout(quiet):
                        await self._grown.wait()
        taken = sorted(self._paths), self._more
        self._paths, self._more = set(), False
        self._grown.clear()
        return taken


async def _gather(spec: WatchTrigger, post: TriggerQueue, burst: _Burst) -> None:
    root = post.engine.workspace.root

    def wanted(change: Change, path: str) -> bool:
        return path != root and _UNWATCHED.isdisjoint(path.removeprefix(root).split("/"))

    deep = any("/" in glob or glob == "**" for glob in spec.watch)
    batches = awatch(root, watch_filter=wanted, debounce=200, recursive=deep, ignore_permission_denied=True)
    post.open()  # nobody sees this before `awatch` first waits, by when its watches are in place
    try:
        async with aclosing(batches):
            async for batch in batches:
                times = await asyncio.to_thread(dated, spec, root, batch, time.time(), deep=deep)
                spans = await _spans_of_runs(post) if times and not spec.while_running else []
                for path, (earliest, latest) in times.items():
                    if not any(start - _CLOCK_TICK <= latest and earliest <= end for start, end in spans):
                        burst.add(replace_surrogates(path))
    except RuntimeError as error:  # as watchfiles reports a fault of the watcher itself
        raise FoxflowError("EIO", f"cannot watch the workspace: {error}") from error


def dated(
    spec: WatchTrigger, root: str, batch: Iterable[tuple[Change, str]], now: float, *, deep: bool
) -> dict[str, _Span]:
    """When each watched path changed. What is in a new directory may have come before the watch on it.

    A removal is dated by its directory, which may have changed again since, so it is known only to within a batch.
    """
    times = {}
    for change, reported in batch:
        for path in (reported, *(_inside(reported) if deep and change is Change.added else ())):
            if is_watched(spec, name := os.path.relpath(path, root)):
                at = max(_changed_at(Path(path)), _changed_at(Path(reported)))
                earliest = at if os.path.lexists(path) else min(at, now - _OLDEST_IN_BATCH)
                times[name] = (earliest, at)
    return times


def _inside(directory: str) -> Iterator[str]:
    for parent, _, names in () if os.path.islink(directory) else os.walk(directory):
        yield from (os.path.join(parent, name) for name in names)


async def _spans_of_runs(post: TriggerQueue) -> list[_Span]:
    engine, flow_id = post.engine, post.trigger.flow_id
    runs = await engine.journal.summaries(flow_id, _RECENT_RUNS)
    spans = [(run.started_at, run.ended_at or time.time()) for run in runs]
    return spans + [(runner.run.started_at, time.time()) for runner in engine.runners_of(flow_id)]


def _changed_at(path: Path) -> float:
    """Removing a file changes the directory that held it."""
    for each in (path, *path.parents):
        with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
            return each.lstat().st_ctime
    return time.time()
