"""Knowing a directory again after it has been renamed."""

import fcntl
import os
import sys

Identity = tuple[int, int]
"""A directory's inode and its time of birth, since inodes are reused. The time is 0 where none is kept."""

_AT_FDCWD, _STATX_BTIME, _STATX_SIZE, _BTIME_AT = -100, 0x800, 256, 80
_LONGEST_PATH = 1024


def identity_of(directory: str) -> Identity:
    """Return what a rename keeps of a directory, and a copy does not."""
    status = os.stat(directory)
    if sys.platform != "linux":
        return status.st_ino, round(status.st_birthtime * 1e9)
    import ctypes
    import struct

    result = ctypes.create_string_buffer(_STATX_SIZE)  # it stays zero where the call is refused
    ctypes.CDLL(None).statx(_AT_FDCWD, os.fsencode(directory), 0, _STATX_BTIME, result)
    seconds, nanoseconds = struct.unpack_from("qI", result, _BTIME_AT)
    return status.st_ino, seconds * 10**9 + nanoseconds


def has_identity(directory: str, identity: Identity) -> bool:
    try:
        return os.stat(directory).st_ino == identity[0] and identity_of(directory) == identity
    except OSError:  # it is missing, or is not ours to look at
        return False


def is_same_directory(one: str, other: str) -> bool:
    try:
        return os.path.samefile(one, other)
    except OSError:  # likewise
        return False


def disk_of(path: str) -> int:
    """Return the device on which a path is, or would be if it were there."""
    while not os.path.exists(path):
        path = os.path.dirname(path) or os.sep
    return os.stat(path).st_dev


class HeldDirectory:
    """An open directory, whose path the system can tell after any rename."""

    def __init__(self, path: str) -> None:
        self._descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
        self._status = os.fstat(self._descriptor)
        self._path = path

    def close(self) -> None:
        os.close(self._descriptor)

    def path(self) -> str | None:
        """Return where it is now, or None if it has been deleted."""
        if not self._is_at(self._path):
            if not self._is_at(path := self._path_by_system()):
                return None
            self._path = path
        return self._path

    def _is_at(self, path: str) -> bool:
        try:
            return os.path.samestat(os.lstat(path), self._status)
        except (FileNotFoundError, NotADirectoryError):
            return False

    def _path_by_system(self) -> str:
        if sys.platform == "linux":
            return os.readlink(f"/proc/self/fd/{self._descriptor}")
        return os.fsdecode(fcntl.fcntl(self._descriptor, fcntl.F_GETPATH, bytes(_LONGEST_PATH)).partition(b"\0")[0])
