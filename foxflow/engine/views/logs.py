"""A run's log: a page of it, and its tail for those who follow it."""

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import aclosing
from itertools import islice
from typing import NamedTuple, cast

from foxflow.engine.store.journal import Journal
from foxflow.model.events import Place, RunFinished
from foxflow.model.secrets import Mask
from foxflow.model.values import encode
from foxflow.protocol.inspection import LogEnvelope, LogPage

_PAGE_BYTES = 16 * 2**20
_READ_BYTES = 2**18
_TAIL_BYTES = 2**22


async def log_page(
    journal: Journal, run_id: str, mask: Mask, since: int, is_wanted: Callable[[Place | None], bool]
) -> LogPage:
    """Return the next entries, up to a size. Each spells out its value, so a whole log has no bound."""
    entries: list[LogEnvelope] = []
    size = 0
    async with aclosing(journal.records(run_id, since)) as records:
        async for record in records:
            if not is_wanted(record.place):
                continue
            if size >= _PAGE_BYTES:
                return {"run_id": run_id, "logs": entries, "more": True}
            entries.append(cast(LogEnvelope, record.masked(mask).log_entry(run_id)))
            size += len(encode(entries[-1]))
    return {"run_id": run_id, "logs": entries, "more": False}


class LogLine(NamedTuple):
    """An encoded log entry, with what a follower selects by."""

    seq: int
    place: Place | None
    is_final: bool
    entry: bytes


class LogTail:
    """The end of a run's log. Followers who keep up share one reading of the journal, and one encoding."""

    def __init__(self, journal: Journal, run_id: str, mask: Mask) -> None:
        self._journal = journal
        self._run_id = run_id
        self._mask = mask
        self._masked_with = 0
        """How many spellings the mask had when the tail was begun."""
        self._tail = deque[LogLine]()
        self._size = 0
        self._reading = asyncio.Lock()

    async def after(self, seq: int) -> list[LogLine]:
        """Return the next few committed entries. The list is empty only if there are none."""
        if self._tail and seq + 1 < self._tail[0].seq:
            return await self._read(seq)
        async with self._reading:
            if self._masked_with != len(self._mask.spellings):
                self._tail, self._size, self._masked_with = deque(), 0, len(self._mask.spellings)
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
        async with aclosing(self._journal.records(self._run_id, seq, flush=False)) as records:
            async for record in records:
                entry = encode(record.masked(self._mask).log_entry(self._run_id)).encode("utf-8", "backslashreplace")
                lines.append(LogLine(record.seq, record.place, record.name == RunFinished.name, entry))
                if (size := size + len(entry)) > _READ_BYTES:
                    break
        return lines
