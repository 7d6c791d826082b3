"""A stream of bytes on disk that cannot outgrow its limit.

It is kept in numbered segments, each a quarter of the limit. The first two and the last two stay, so it is the middle
that is dropped. A byte's offset never changes, and another process may read while the keeper writes.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

_KEPT_AT_EACH_END = 2
_CHUNK = 2**18


class Spool:
    """One stream, for its writer or for a reader. Both have to give the same limit."""

    def __init__(self, path: str, limit: int) -> None:
        self.path = path
        self.size = 0
        self._segment_size = max(limit // (2 * _KEPT_AT_EACH_END), 1)
        self._file: BinaryIO | None = None

    def write(self, data: bytes) -> None:
        while data:
            segment, filled = divmod(self.size, self._segment_size)
            if self._file is None or not filled:
                self._file = self._open(segment)
            written = self._file.write(data[: self._segment_size - filled])
            self.size += written
            data = data[written:]

    def close(self) -> None:
        if self._file:
            self._file.close()
            self._file = None

    def measure(self) -> int:
        """Return the size of a spool that another process writes, or has written."""
        directory, name = os.path.split(self.path)
        while True:
            names = os.listdir(directory) if os.path.isdir(directory) else ()
            segments = [int(each.rpartition(".")[2]) for each in names if each.rpartition(".")[0] == name]
            if not segments:
                return 0
            with suppress(FileNotFoundError):  # the writer has moved on by two segments since
                return max(segments) * self._segment_size + os.path.getsize(f"{self.path}.{max(segments)}")

    def chunks(self, start: int, end: int) -> Iterator[tuple[int, bytes]]:
        """Yield the bytes in a range that are still kept, each piece after its offset."""
        while start < end:
            segment, skip = divmod(start, self._segment_size)
            try:
                with open(f"{self.path}.{segment}", "rb") as file:
                    file.seek(skip)
                    data = file.read(min(end - start, _CHUNK))
            except FileNotFoundError:
                if segment < _KEPT_AT_EACH_END:
                    raise
                data = b""
            if data:
                yield start, data
            start = start + len(data) if data else (segment + 1) * self._segment_size

    def read(self, start: int, end: int) -> bytes:
        """Return the bytes in a range that are still kept."""
        return b"".join(data for _, data in self.chunks(start, end))

    def _open(self, segment: int) -> BinaryIO:
        self.close()
        if (stale := segment - _KEPT_AT_EACH_END) >= _KEPT_AT_EACH_END:
            os.unlink(f"{self.path}.{stale}")
        with suppress(FileExistsError):
            os.mkdir(os.path.dirname(self.path))
        return open(f"{self.path}.{segment}", "ab", buffering=0)
