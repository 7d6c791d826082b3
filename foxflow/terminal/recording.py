"""An attempt's terminal, recorded as asciicast v2, with secrets masked."""

import asyncio
import codecs
import json
import os
import time
from collections.abc import Iterator, Sequence

from foxflow.model.secrets import Mask, MaskedStream
from foxflow.terminal.spool import Spool

ROWS, COLUMNS = 40, 120


class Recording:
    """The writer of a recording, which all the turns of an attempt share."""

    def __init__(self, path: str, limit: int, secrets: Sequence[str]) -> None:
        self._masked = MaskedStream(Mask(spellings=secrets))
        self.dimensions = ROWS, COLUMNS
        self._changed = asyncio.Event()
        os.makedirs(os.path.dirname(path), exist_ok=True)
        self._spool = Spool(path, limit)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._started_at = time.monotonic()
        self._write_entry({"version": 2, "width": COLUMNS, "height": ROWS, "timestamp": int(time.time())})

    def write(self, data: bytes) -> None:
        self._write_output(self._masked.feed(self._decoder.decode(data)))

    def flush(self) -> None:
        """Write what was held back as the possible start of a secret, now that the process has ended."""
        self._write_output(self._masked.feed("", final=True))

    def _write_output(self, text: str) -> None:
        if text:
            self._write_entry([round(time.monotonic() - self._started_at, 3), "o", text])

    def resize(self, rows: int, columns: int) -> None:
        if (rows, columns) != self.dimensions:
            self.dimensions = rows, columns
            self._write_entry([round(time.monotonic() - self._started_at, 3), "r", f"{columns}x{rows}"])

    async def wait_beyond(self, offset: int) -> None:
        """Wait until the recording is longer than an offset, or is closed."""
        if self._spool.size <= offset:
            self._changed.clear()
            await self._changed.wait()

    def close(self) -> None:
        self._spool.close()
        self._changed.set()

    def _write_entry(self, entry: object) -> None:
        self._spool.write(_line(entry).encode())
        self._changed.set()


Entry = tuple[float, str, str]
"""The time, `o` for output or `r` for a resize, and the text."""


def whole_lines(recording: Spool, start: int, end: int) -> Iterator[tuple[int, bytes]]:
    """Yield the lines that lie within a range, a block at a time, each block after the offset of its end."""
    expected = max(start - 1, 0)  # the byte before says whether a line begins at `start`
    partial = None if start else b""
    for offset, data in recording.chunks(expected, end):
        if offset != expected:
            partial = None
        expected = offset + len(data)
        if partial is None:
            _, newline, data = data.partition(b"\n")
            if not newline:
                continue
        lines, newline, partial = ((partial or b"") + data).rpartition(b"\n")
        if newline:
            yield expected - len(partial), lines + newline


def entries(block: bytes) -> list[Entry]:
    """Return the entries in a block of lines, without the header."""
    return [tuple(json.loads(line)) for line in block.splitlines() if line.startswith(b"[")]


class MaskedReader:
    """Masks the entries of a recording as they are read, for the secrets that were learnt after they were written."""

    def __init__(self, mask: Mask) -> None:
        self._stream = MaskedStream(mask)
        self._at = 0.0

    def read(self, block: bytes) -> list[Entry]:
        """Return the entries in the next block of lines. What may be the start of a secret is held back."""
        masked = []
        for at, kind, text in entries(block):
            self._at = at
            if shown := self._stream.feed(text) if kind == "o" else text:
                masked.append((at, kind, shown))
        return masked

    def flush(self) -> list[Entry]:
        """Return what was held back, now that nothing follows."""
        return [(self._at, "o", text)] if (text := self._stream.feed("", final=True)) else []


def masked_lines(recording: Spool, start: int, end: int, mask: Mask) -> Iterator[tuple[int, str]]:
    """Yield the blocks of `whole_lines` as text, without secrets."""
    reader, offset = MaskedReader(mask), start
    for offset, block in whole_lines(recording, start, end):
        header = "" if block.startswith(b"[") else block.partition(b"\n")[0].decode() + "\n"
        yield offset, header + "".join(map(_line, reader.read(block)))
    for entry in reader.flush():
        yield offset, _line(entry)


def _line(entry: object) -> str:
    return json.dumps(entry, ensure_ascii=False) + "\n"
