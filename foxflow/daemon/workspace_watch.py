"""Following a workspace while it is served: its root may be renamed or deleted, and its marker removed."""

import asyncio
import ctypes
import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from foxflow.engine.engine import Engine
from foxflow.git.repository import is_stashed
from foxflow.model.directories import HeldDirectory
from foxflow.model.errors import FoxflowError
from foxflow.model.marker import DATABASE, MARKER, linked_state, make_marker

log = logging.getLogger(__name__)

_IN_ATTRIB, _IN_DELETE, _IN_DELETE_SELF, _IN_MOVE_SELF, _IN_ONESHOT = 0x004, 0x200, 0x400, 0x800, 0x80000000
_EVENTS_AT_ONCE = 65536


class WorkspaceWatch:
    """Looks at the workspace at each commit and connection and, on Linux, whenever the system reports a change."""

    def __init__(self, engine: Engine, root: HeldDirectory) -> None:
        self._workspace = engine.workspace
        self._database = engine.database
        self._runners = engine.runs.runners
        self._root = root
        self._is_stashed = False
        self._left = asyncio.Event()
        self._can_mark = True

    async def until_renamed(self) -> None:
        """Return once the workspace has a new root, which it has recorded. Raises if it has been deleted."""
        self._database.on_commit = self.on_use
        with self._told_of_changes():
            self._look()
            await self._left.wait()
        if (root := self._root.path()) is None or self._workspace.record.is_in_marker:
            raise FoxflowError("ENOTFOUND", f"the workspace {self._workspace.root} is gone")
        log.info("the workspace is now at %s", root)
        self._workspace.move_to(root)

    def on_use(self) -> None:
        """Make the marker again if it is missing. Doing so as soon as it goes would make `rm -r` of the root fail."""
        workspace = self._workspace
        if not self._look() or workspace.record.is_in_marker or linked_state(workspace.root) == workspace.state:
            self._is_stashed = False
        elif not self._awaits_stash():
            try:
                make_marker(workspace.marker, workspace.state)
            except OSError as error:
                if self._can_mark:
                    log.warning("could not make %s again: %s", workspace.marker, error.strerror)
                self._can_mark = False

    def _awaits_stash(self) -> bool:
        """Say whether a process may be about to pop a stash that holds the marker, which fails if that is back."""
        if not any(
            each.lane == "process" for runner in self._runners.values() for each in runner.run.attempts.values()
        ):
            return False
        self._is_stashed = self._is_stashed or is_stashed(self._workspace.root, MARKER)
        return self._is_stashed

    def _look(self) -> bool:
        """Say whether the root is where it was."""
        if self._root.path() != self._workspace.root:
            self._left.set()
        return not self._left.is_set()

    def _watches(self) -> dict[str, int]:
        """Return the events that matter, by path. A root that is held open is deleted with no event of its own."""
        workspace = self._workspace
        folders = (Path(workspace.root), *Path(workspace.root).parents, *Path(workspace.path(DATABASE)).parents)
        watches = dict.fromkeys(map(str, folders), _IN_MOVE_SELF)
        watches[workspace.path(DATABASE)] = _IN_ATTRIB | _IN_MOVE_SELF  # unlinking a file changes its attributes
        if os.path.isdir(workspace.marker):
            return watches | {workspace.marker: _IN_DELETE_SELF | _IN_MOVE_SELF}
        return watches | {os.path.dirname(workspace.root): _IN_DELETE | _IN_MOVE_SELF}

    @contextmanager
    def _told_of_changes(self) -> Iterator[None]:
        def on_change() -> None:
            self._look()
            self._database.verify()

        with _watching(self._watches, on_change):
            yield


@contextmanager
def _watching(watches: Callable[[], dict[str, int]], on_change: Callable[[], None]) -> Iterator[None]:
    """Call back after each of the inotify events that `watches` asks for. It is asked again each time."""
    libc = ctypes.CDLL(None, use_errno=True)
    descriptor = libc.inotify_init1(os.O_CLOEXEC | os.O_NONBLOCK) if sys.platform == "linux" else None
    if descriptor is None or descriptor < 0:
        if descriptor:
            log.warning("cannot watch the workspace: %s", os.strerror(ctypes.get_errno()))
        yield
        return

    def arm() -> None:
        armed = None
        while armed != (armed := watches()):  # what it saw may have changed before it was watched
            for path, events in armed.items():
                added = libc.inotify_add_watch(descriptor, os.fsencode(path), ctypes.c_uint32(events | _IN_ONESHOT))
                if added < 0 and os.path.exists(path):
                    log.warning("cannot watch %s: %s", path, os.strerror(ctypes.get_errno()))

    def changed() -> None:
        os.read(descriptor, _EVENTS_AT_ONCE)
        arm()
        on_change()

    arm()
    asyncio.get_running_loop().add_reader(descriptor, changed)
    try:
        yield
    finally:
        asyncio.get_running_loop().remove_reader(descriptor)
        os.close(descriptor)
