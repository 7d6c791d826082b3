"""Hearing from the kernel which paths are worth another look."""

import asyncio
import ctypes
import errno
import os
import struct
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, aclosing, asynccontextmanager, suppress

from watchfiles import awatch

from foxflow.daemon.triggers.watch.tree import is_under
from foxflow.model.concurrency import background_tasks
from foxflow.model.errors import FoxflowError

_BATCH_TIME = 0.05
_MAX_BATCH = 10_000
_WATCHFILES_DELAY = 0.5
"""The longest that watchfiles takes to report a change."""

_IN_MODIFY, _IN_ATTRIB, _IN_MOVED_FROM, _IN_MOVED_TO, _IN_CREATE, _IN_DELETE = 0x2, 0x4, 0x40, 0x80, 0x100, 0x200
_IN_Q_OVERFLOW, _IN_ONLYDIR = 0x4000, 0x1000000
_EVENTS = _IN_MODIFY | _IN_ATTRIB | _IN_MOVED_FROM | _IN_MOVED_TO | _IN_CREATE | _IN_DELETE
_EVENT_HEADER = struct.Struct("iIII")


class Notifier(ABC):
    """Collects the paths that have changed, relative to the root. The empty path stands for all."""

    def __init__(self, root: str, concerns: Callable[[str], bool]) -> None:
        self._root = root
        self._concerns = concerns
        self._heard: dict[str, float] = {}
        self._has_heard = asyncio.Event()

    @abstractmethod
    def listening(self) -> AbstractAsyncContextManager[None]:
        """Collect changes during the block."""

    @abstractmethod
    def add_directory(self, path: str) -> None:
        """Report changes in this directory from now on. A scan calls this, in its thread."""

    @abstractmethod
    def end_scan(self, tops: set[str]) -> None:
        """Forget the directories at and under `tops` that the scan did not add."""

    async def next_batch(self) -> dict[str, float]:
        """Wait for changes, and return each path with the time of its latest."""
        await self._has_heard.wait()
        await asyncio.sleep(_BATCH_TIME)
        self._has_heard.clear()
        batch, self._heard = self._heard, {}
        return batch

    def _hear(self, path: str, at: float) -> None:
        if path in self._heard or self._concerns(path):
            self._heard[path if path in self._heard or len(self._heard) < _MAX_BATCH else ""] = at
            self._has_heard.set()


def make_notifier(root: str, concerns: Callable[[str], bool]) -> Notifier:
    return (InotifyNotifier if sys.platform == "linux" else RecursiveNotifier)(root, concerns)


class InotifyNotifier(Notifier):
    """Holds one inotify watch for each directory that it is given.

    watchfiles cannot: it watches every directory under the root, follows links, and keeps those that are moved away.
    """

    def __init__(self, root: str, concerns: Callable[[str], bool]) -> None:
        super().__init__(root, concerns)
        self._libc = ctypes.CDLL(None, use_errno=True)
        self._descriptor = -1
        self._directories: dict[int, str] = {}
        """By the number of their watch."""
        self._added: set[int] = set()
        self._early: set[tuple[int, str]] = set()
        """The events of watches that a scan is adding just now, whose directories may not be known yet."""

    @asynccontextmanager
    async def listening(self) -> AsyncIterator[None]:
        if (descriptor := self._libc.inotify_init1(os.O_CLOEXEC | os.O_NONBLOCK)) < 0:
            raise _watch_error(ctypes.get_errno(), "the workspace")
        self._descriptor, loop = descriptor, asyncio.get_running_loop()
        loop.add_reader(descriptor, self._read_events)
        try:
            yield
        finally:
            self._descriptor = -1  # so a scan that is still in its thread fails, and ends
            loop.remove_reader(descriptor)
            os.close(descriptor)

    def add_directory(self, path: str) -> None:
        full_path = os.fsencode(os.path.join(self._root, path))
        if (watch := self._libc.inotify_add_watch(self._descriptor, full_path, _EVENTS | _IN_ONLYDIR)) < 0:
            raise _watch_error(ctypes.get_errno(), path or "the workspace")
        self._directories[watch] = path
        self._added.add(watch)

    def end_scan(self, tops: set[str]) -> None:
        for watch, path in list(self._directories.items()):
            if watch not in self._added and is_under(path, tops):
                self._libc.inotify_rm_watch(self._descriptor, watch)  # which fails if it went with its directory
                del self._directories[watch]
        for watch, name in self._early:
            if watch in self._directories:
                self._hear(os.path.join(self._directories[watch], name), time.time())
        self._added.clear()
        self._early.clear()

    def _read_events(self) -> None:
        with suppress(BlockingIOError):
            data, offset, now = os.read(self._descriptor, 2**20), 0, time.time()
            while offset < len(data):
                watch, mask, _, size = _EVENT_HEADER.unpack_from(data, offset)
                offset += _EVENT_HEADER.size + size
                name = os.fsdecode(data[offset - size : offset].rstrip(b"\0"))
                if mask & _IN_Q_OVERFLOW:
                    self._hear("", now)
                elif name and watch in self._directories:
                    self._hear(os.path.join(self._directories[watch], name), now)
                elif name:
                    self._early.add((watch, name))


class RecursiveNotifier(Notifier):
    """Watches the whole workspace with watchfiles, which on macOS costs nothing for each directory."""

    @asynccontextmanager
    async def listening(self) -> AsyncIterator[None]:
        async with background_tasks(self._relay()):
            await asyncio.sleep(0)  # `awatch` has its watch in place by the time that it first waits
            yield

    def add_directory(self, path: str) -> None:
        """Do nothing, since all directories are watched."""

    def end_scan(self, tops: set[str]) -> None:
        """Do nothing, as above."""

    async def _relay(self) -> None:
        batches = awatch(self._root, watch_filter=None, debounce=200, ignore_permission_denied=True)
        try:
            async with aclosing(batches):
                async for batch in batches:
                    for _, path in batch:
                        if path != self._root:
                            self._hear(os.path.relpath(path, self._root), time.time() - _WATCHFILES_DELAY)
        except RuntimeError as error:  # as watchfiles reports a fault of the watcher itself
            raise FoxflowError("EIO", f"cannot watch the workspace: {error}") from error


def _watch_error(number: int, what: str) -> Exception:
    limit = {errno.ENOSPC: "max_user_watches", errno.EMFILE: "max_user_instances"}.get(number)
    if limit:
        return FoxflowError("EIO", f"cannot watch {what}: raise the sysctl fs.inotify.{limit}, or watch less")
    return OSError(number, os.strerror(number), what)
