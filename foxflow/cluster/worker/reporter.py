"""Sending an attempt's entries, and the new parts of its recording, to its workflow in batches."""

import asyncio
import json
from collections import deque
from collections.abc import Callable, Iterator

from foxflow.cluster.channel import Channel
from foxflow.cluster.messages import Cast, Entry, Logged, Report, encode_message
from foxflow.terminal.recording import entries, whole_lines
from foxflow.terminal.spool import Spool

_LOOKED_AT = 2**20
_KEPT_CHARACTERS = 2**14
_LONGEST_HEADER = 1024


class RecordingTail:
    """Gives the end of what is new in a recording, as lines of a shorter recording."""

    def __init__(self, recording: Spool) -> None:
        self._recording = recording
        self._offset = 0

    def take(self) -> str:
        size, header = self._recording.measure(), ""
        if not self._offset:
            line, newline, _ = self._recording.read(0, min(size, _LONGEST_HEADER)).partition(b"\n")
            if not newline:
                return ""
            header, self._offset = f"{line.decode()}\n", len(line) + 1
        new = []
        for offset, lines in whole_lines(self._recording, max(self._offset, size - _LOOKED_AT), size):
            self._offset = offset
            new += entries(lines)
        text = "".join(printed for _, _, printed in new)[-_KEPT_CHARACTERS:]
        return header + (json.dumps([new[-1][0], "o", text], ensure_ascii=False) + "\n" if text else "")


_FIRST_PAUSE = 0.5
_REPORTS_PER_DOUBLING = 600
_BYTES_PER_REPORT = 4096
"""A larger report counts as several."""
_BATCH_BYTES = 2**18
"""Only one entry, by itself, makes a larger report. More progress than this in one pause is dropped, oldest first."""


class Reporter:
    """Batches an attempt's entries. It slows down as the workflow's history grows."""

    def __init__(self, channel: Channel, recording: Callable[[], str]) -> None:
        """Make a reporter. `recording` returns what is new in the terminal's recording."""
        self._channel = channel
        self._recording = recording
        self._entries: list[Entry] = []
        self._progress = deque[tuple[Logged, int]]()
        self._progress_bytes = 0
        self._dropped = 0
        self._outbox = deque[Report]()
        self._number = 0
        self._weight = 0.0
        self._sending = asyncio.Lock()

    def add(self, entry: Entry) -> None:
        if not isinstance(entry, Logged):
            self._entries.append(entry)
            return
        self._progress.append((entry, size := len(encode_message(entry))))
        self._progress_bytes += size
        while self._progress_bytes > _BATCH_BYTES:
            self._progress_bytes -= self._progress.popleft()[1]
            self._dropped += 1

    async def serve(self) -> None:
        while True:
            await asyncio.sleep(_FIRST_PAUSE * 2 ** (self._weight / _REPORTS_PER_DOUBLING))
            await self.deliver()

    async def deliver(self, *entries: Entry) -> None:
        """Send these entries, and all that were added before. Raises ELOST if the attempt was given up.

        If it is canceled, the next call sends what it had left, under the same numbers.
        """
        self._entries += entries
        async with self._sending:
            self._outbox += self._reports(self._take())
            while self._outbox:
                await self._channel.send(self._outbox[0])
                self._outbox.popleft()

    def _reports(self, entries: list[Entry]) -> Iterator[Report]:
        sized = deque((entry, len(encode_message(entry))) for entry in entries)
        while sized:
            batch, size = list[Entry](), 0
            while sized and (not batch or size + sized[0][1] <= _BATCH_BYTES):
                entry, more = sized.popleft()
                batch.append(entry)
                size += more
            self._number += 1
            self._weight += max(size / _BYTES_PER_REPORT, 1)
            yield Report(self._number, batch)

    def _take(self) -> list[Entry]:
        """Take all that is waiting. The recording comes first, so that a viewer who is woken finds it up to date."""
        taken: list[Entry] = [Cast(lines)] if (lines := self._recording()) else []
        if self._dropped:
            taken.append(Logged({"type": "notice", "text": f"the worker left out {self._dropped:,} entries here"}))
        taken += [*(entry for entry, _ in self._progress), *self._entries]
        self._entries, self._progress, self._progress_bytes, self._dropped = [], deque(), 0, 0
        return taken
