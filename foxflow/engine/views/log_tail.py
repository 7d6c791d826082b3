"""A run's log for its followers. Those who keep up share one reading of the journal, and one encoding of each entry."""

import asyncio
from collections import deque
from contextlib import aclosing
from itertools import islice
from typing import NamedTuple

from foxflow.engine.store.journal import Journal
from foxflow.model.events import EventType
from foxflow.model.values import encode

_PAGE_BYTES = 2**18
_TAIL_BYTES = 2**22


class LogLine(NamedTuple):
    seq: int
    node: str | None
    is_final: bool
    entry: bytes


class LogTail:
    def __init__(self, journal: Journal, run_id: str) -> None:
        self._journal = journal
        self._run_id = run_id
        self._tail = deque[LogLine]()
        self._size = 0
        self._reading = asyncio.Lock()

    async def after(self, seq: int) -> list[LogLine]:
        """The next few committed entries. It is empty only if there are none."""
        if self._tail and seq + 1 < self._tail[0].seq:
            return await self._read(seq)
        async with self._reading:
            if self._tail and self._tail[0].seq <= seq + 1 <= self._tail[-1].seq:
                return list(islice(reversed(self._tail), self._tail[-1].seq - seq))[::-1]
            lines = await self._read(seq)
            self._keep(lines)
            return lines

    def _keep(self, lines: list[LogLine]) -> None:
        if lines and self._tail and lines[0].seq != self._tail[-1].seq + 1:
            self._tail, self._size = deque(), 0
        self._tail += lines
        self._size += sum(len(line.entry) for line in lines)
        while self._size > _TAIL_BYTES:
            self._size -= len(self._tail.popleft().entry)

    async def _read(self, seq: int) -> list[LogLine]:
        lines, size = [], 0
        async with aclosing(self._journal.events(self._run_id, seq, flush=False)) as events:
            async for event in events:
                entry = encode(event.log_entry(self._run_id)).encode("utf-8", "backslashreplace")
                lines.append(LogLine(event.seq, event.node, event.kind is EventType.RUN_FINISHED, entry))
                if (size := size + len(entry)) > _PAGE_BYTES:
                    break
        return lines
