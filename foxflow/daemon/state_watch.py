"""Noticing at once, without polling, that a file has been deleted or that it or a folder above it has moved."""

import asyncio
import ctypes
import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

log = logging.getLogger(__name__)

_IN_ATTRIB, _IN_MOVE_SELF = 0x004, 0x800


@contextmanager
def watching(path: str, on_change: Callable[[], None]) -> Iterator[None]:
    """Call back when a file is deleted or moved. This needs Linux; elsewhere the next commit notices the loss."""
    libc = ctypes.CDLL(None, use_errno=True)
    descriptor = libc.inotify_init1(os.O_CLOEXEC | os.O_NONBLOCK) if sys.platform == "linux" else None
    if descriptor is None or descriptor < 0:
        if descriptor:
            log.warning("cannot watch %s: %s", path, os.strerror(ctypes.get_errno()))
        yield
        return
    watches = {Path(path): _IN_ATTRIB | _IN_MOVE_SELF}  # unlinking a file changes its attributes
    for watched, events in (watches | dict.fromkeys(Path(path).parents, _IN_MOVE_SELF)).items():
        if libc.inotify_add_watch(descriptor, os.fsencode(watched), events) < 0:
            log.warning("cannot watch %s: %s", watched, os.strerror(ctypes.get_errno()))

    def changed() -> None:
        os.read(descriptor, 4096)
        on_change()

    asyncio.get_running_loop().add_reader(descriptor, changed)
    try:
        yield
    finally:
        asyncio.get_running_loop().remove_reader(descriptor)
        os.close(descriptor)
