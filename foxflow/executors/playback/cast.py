"""A recording's lines. Its spool is cut anywhere, and only whole lines are valid asciicast."""

import json
from collections.abc import Iterator

from foxflow.executors.keeper.spool import Spool

Entry = tuple[float, str, str]
"""The time, `o` for output or `r` for a resize, and the text."""


def whole_lines(recording: Spool, start: int, end: int) -> Iterator[tuple[int, bytes]]:
    """The lines that lie within a range, a block at a time, each block with the offset of its end."""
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
    """Without the header."""
    return [tuple(json.loads(line)) for line in block.splitlines() if line.startswith(b"[")]
