"""Reading and setting the umask, which all the threads of a process share."""

import os
from _thread import allocate_lock
from collections.abc import Iterator
from contextlib import contextmanager, suppress

_setting = allocate_lock()


def current_umask() -> int:
    """Return this process's umask."""
    with suppress(OSError), open("/proc/self/status", "rb") as status:
        for line in status:
            if line.startswith(b"Umask:"):
                return int(line.split()[1], 8)
    with _setting:  # only Linux tells it otherwise. Another thread's new file is private at worst
        umask = os.umask(0o077)
        os.umask(umask)
    return umask


@contextmanager
def with_umask(umask: int | None) -> Iterator[None]:
    """Give this umask, if there is one, to the files and children that the block makes. Not for use with threads."""
    if umask is None:
        yield
        return
    own = os.umask(umask)
    try:
        yield
    finally:
        os.umask(own)
