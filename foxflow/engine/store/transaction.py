"""A queue of writes as one transaction, carried out in one call.

Each `await` of aiosqlite's is a hop between threads, and each statement lets go of the GIL, which a busy event loop is
slow to hand back. So rows for the same table share statements.
"""

import math
import sqlite3
import time
from collections.abc import Sequence
from itertools import chain
from operator import length_hint
from typing import Any, TypeAlias

Writes: TypeAlias = list[tuple[str, list[Sequence[Any]]]]

_ROWS_AT_ONCE = (256, 16, 2, 1)
_BRIEF_ROWS = 16
_BRIEF_BYTES = 2**16
_BRIEF_SECONDS = 0.002


class Writer(sqlite3.Connection):
    """A connection whose `commit` carries out `pending` as one transaction. Any one thread at a time may use it."""

    def __init__(self, path: str) -> None:
        super().__init__(path, check_same_thread=False)
        self.pending: Writes = []
        self._last_took = math.inf

    @property
    def will_be_brief(self) -> bool:
        """Whether little is pending, for a disk that was quick last time. One `DELETE` can reach any number of rows."""
        count = size = 0
        for statement, rows in self.pending:
            count += len(rows)
            if count > _BRIEF_ROWS or statement.startswith("DELETE"):
                return False
            size += sum(map(length_hint, chain(*rows)))
        return size <= _BRIEF_BYTES and self._last_took < _BRIEF_SECONDS

    def commit(self) -> None:
        if self.pending:
            began = time.monotonic()
            self.execute("BEGIN")  # as statements these two stay prepared, which sqlite3's own do not
            for statement, rows in self.pending:
                _execute(self, statement, rows)
            self.execute("COMMIT")
            self.pending, self._last_took = [], time.monotonic() - began


def _execute(connection: sqlite3.Connection, statement: str, rows: list[Sequence[Any]]) -> None:
    head, values, one_row = statement.partition(" VALUES ")
    if not values or not one_row.endswith("?)"):
        connection.executemany(statement, rows)
        return
    done = 0
    for count in _ROWS_AT_ONCE:  # few sizes, so that the prepared statements stay in SQLite's cache
        while len(rows) - done >= count:
            connection.execute(head + values + ",".join([one_row] * count), [*chain(*rows[done : done + count])])
            done += count
