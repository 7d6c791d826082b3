"""Noting the workspace's files as a run goes, and telling which have changed since a node worked on them.

A run notes them when its work in the workspace begins and when it comes to rest, and for each agent and each cached
node. What differs between two notes is the run's own doing if it was writing in between, and else someone else's.
"""

import asyncio
import logging
import posixpath
from collections.abc import AsyncIterator, Callable, Iterable, Sequence
from contextlib import asynccontextmanager
from itertools import pairwise

from foxflow.engine.scheduler import files
from foxflow.engine.scheduler.lookups import is_genuine
from foxflow.engine.scheduler.state import Instance, NodeState, NotedFiles, Run
from foxflow.executors.context import RunContext
from foxflow.git.snapshots import Snapshot, Snapshots
from foxflow.model.errors import FoxflowError, as_failure
from foxflow.model.events import Event, FilesNoted

log = logging.getLogger(__name__)

TREES = "trees"
"""The folder of the state that holds the snapshots."""


class UnknownFilesError(FoxflowError):
    """There is no record of the files to compare."""

    def __init__(self) -> None:
        super().__init__("ESTATE", "there is no record of the files that it worked on")


class WorkspaceFiles:
    """The notes of one run. Outside git there are none."""

    def __init__(self, run: Run, context: RunContext, record: Callable[[Event], None]) -> None:
        self._run = run
        self._context = context
        self._record = record
        self._snapshots: Snapshots | None = None
        self._latest: Snapshot | None = None
        self._latest_at: int | None = None
        """The run's `activity` when that was taken."""
        self._noting = asyncio.Lock()
        self._differences: dict[tuple[str, str], frozenset[str]] = {}

    @property
    def are_compared(self) -> bool:
        return self._run.plan.prefix is not None

    async def note(self, instance: Instance | None = None, *, lingering: bool = True, is_after: bool = False) -> None:
        """Journal the files as they are now, for an instance or if that says anything new."""
        if not self.are_compared:
            return
        async with self._noting:
            run = self._run
            if self._latest_at != (activity := run.activity) or is_after:
                self._latest, self._latest_at = await asyncio.to_thread(self._take), activity
            tree, head = self._latest or (None, None)
            is_writing = files.has_writers(run, lingering=lingering)
            if files.is_writing(run) and not is_writing:
                self._latest_at = None  # nothing will tell of a person's edits
            if instance or not run.noted_files or run.noted_files[-1][1:] != (tree, head, is_writing):
                self._record(FilesNoted(instance.place if instance else None, tree, head, is_writing, is_after))

    @asynccontextmanager
    async def writing(self) -> AsyncIterator[None]:
        """Take what changes during a block for the run's own work, though none of its nodes is at work."""
        async with self._noting:
            await self._note_anew(is_writing=True)
            yield
            await self._note_anew(is_writing=False)

    async def _note_anew(self, *, is_writing: bool) -> None:
        if self.are_compared and (snapshot := await asyncio.to_thread(self._take)) and self._run.ended_at is None:
            self._latest_at = None
            self._record(FilesNoted(None, *snapshot, is_writing or files.has_writers(self._run)))

    async def changed_for_fork(self, earlier: Instance, runs: Sequence[Run]) -> set[str]:
        """Return the files changed since an instance of the first of these runs began, by none of them or this one."""
        if not files.is_writing(self._run):
            await self.note()
        before, after = notes_around(earlier)
        later = (note for run in (*runs[1:], self._run) for note in run.noted_files)
        notes = [*runs[0].noted_files[earlier.files.noted :], *later]
        foreign = [(a, b) for a, b in pairwise(notes) if not a.is_writing or a is _last_of(runs, a)]
        changed = set[str]().union(*[await self._differing(a, b) for a, b in foreign])
        if changed and after:  # a file may be as it was, unless the node itself had changed that
            changed &= await self._differing(before, notes[-1]) | await self._differing(before, after)
        return self.without_own(changed, runs)

    async def changed_for_cache(self, earlier: Instance) -> set[str]:
        """Return the files that differ from those which an instance worked on, but for what it or its run added."""
        run, now, before = earlier.scope.run, self._run.noted_files[-1], notes_around(earlier)[0]
        after = before if earlier.files.noted_after is None else run.noted_files[earlier.files.noted_after]
        own, left = await self._differing(before, after), after if run is self._run else run.noted_files[-1]
        if changed := set(await self._differing(before, now) | own):
            added = await self._new_paths(before, left)
            if run is not self._run:  # what this run has written before the node is its input
                added -= await self._differing(self._run.noted_files[0], now) - own
            changed -= added & await self._new_paths(before, now)
            changed -= own - await self._differing(left, now)
        return self.without_own(changed, [run])

    async def were_changed_by(self, instance: Instance) -> bool:
        """Say whether an instance of this run may have changed files. What is not known counts as a change."""
        if not files.may_write(instance):
            return False
        await self.note()
        try:
            return bool(await self._differing(notes_around(instance)[0], self._run.noted_files[-1]))
        except FoxflowError:
            return True

    def without_own(self, paths: Iterable[str], runs: Iterable[Run]) -> set[str]:
        """Return the paths that are not the flow's own files, in this run or in those others."""
        plans = [self._run.plan, *(run.plan for run in runs)]
        own = {posixpath.normpath(f"{plan.prefix or ''}{path}") for plan in plans for path in plan.own_files}
        return {path for path in paths if not any(f"{path}/".startswith(f"{each}/") for each in own)}

    def _take(self) -> Snapshot | None:
        try:
            return self._store().take()
        except (FoxflowError, OSError) as error:
            log.warning("could not note the files for the run %s: %s", self._run.id, as_failure(error)["message"])
            return None

    def _store(self) -> Snapshots:
        context = self._context
        self._snapshots = self._snapshots or Snapshots(context.root, context.workspace.path(TREES), context.env)
        return self._snapshots

    async def _differing(self, one: NotedFiles, other: NotedFiles) -> frozenset[str]:
        if (trees := _trees(one, other))[0] == trees[1]:
            return frozenset()
        if trees not in self._differences:
            self._differences[trees] = frozenset(await asyncio.to_thread(lambda: self._store().differing_paths(*trees)))
        return self._differences[trees]

    async def _new_paths(self, before: NotedFiles, after: NotedFiles) -> set[str]:
        trees = _trees(before, after)
        return set(await asyncio.to_thread(lambda: self._store().new_paths(*trees)))


def heads_made_by(runs: Iterable[Run]) -> set[str]:
    """Return the commits to which these runs themselves moved the workspace, as a merge does."""
    pairs = (pair for run in runs for pair in pairwise(run.noted_files))
    return {b.head for a, b in pairs if a.is_writing and b.head and a.head != b.head}


def commits_landed_by(runs: Iterable[Run]) -> set[str]:
    """Return the commits to which these runs have moved any branch with `land`."""
    landed = (each for run in runs for each in run.landings if each.state is NodeState.COMPLETED)
    return {each.result["commit"] for each in landed if is_genuine(each)}


def notes_around(instance: Instance) -> tuple[NotedFiles, NotedFiles | None]:
    """Return the note that an instance started on, and the first that has all that it wrote."""
    if (first := instance.files.noted) is None:
        raise UnknownFilesError
    notes = instance.scope.run.noted_files
    if instance.reuse.source or not files.may_write(instance):
        return notes[first], notes[first]
    if instance.files.noted_after is not None:
        return notes[first], notes[instance.files.noted_after]
    later = (note for note in notes[first:] if note.seq > instance.files.ended)
    return notes[first], next(later, None if notes[-1].is_writing else notes[-1])


def _last_of(runs: Iterable[Run], note: NotedFiles) -> NotedFiles | None:
    """Return a note if it is the last of one of these runs, which a bug may have ended while it was writing."""
    return next((note for run in runs if run.noted_files and run.noted_files[-1] is note), None)


def _trees(one: NotedFiles, other: NotedFiles) -> tuple[str, str]:
    if one.tree is None or other.tree is None:
        raise UnknownFilesError
    return one.tree, other.tree
