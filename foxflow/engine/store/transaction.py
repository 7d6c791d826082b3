"""A queue of writes as one transaction, carried out in one visit to SQLite's thread.

Each `await` of aiosqlite's is a hop between threads, and each statement lets go of the GIL, which a busy event loop is
slow to hand back. So rows for the same table share statements.
"""

import sqlite3
from collections.abc import Sequence
from itertools import chain
from typing import Any, TypeAlias

Writes: TypeAlias = list[tuple[str, list[Sequence[Any]]]]

_ROWS_AT_ONCE = (256, 16, 1)


def connection_class(pending: Writes) -> type[sqlite3.Connection]:
    """A connection whose `commit` first carries out, and empties, `pending`."""

    class Writer(sqlite3.Connection):
        def commit(self) -> None:
            for statement, rows in pending:
                _execute(self, statement, rows)
            pending.clear()
            super().commit()

    return Writer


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
