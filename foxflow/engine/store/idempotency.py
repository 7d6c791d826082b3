"""The results of requests that changed something, so that one sent again is answered and not repeated."""

import json
import time

from foxflow.engine.store.database import Database
from foxflow.model.values import Object, encode

_KEPT_FOR = 86400.0
_FORGET = "DELETE FROM receipts WHERE at < ? AND request NOT IN (SELECT id FROM firings WHERE state = 'queued')"
"""A trigger's firing is sent again after a crash, however long the machine was off, so its result stays."""


class IdempotencyStore:
    """Results by request id, for a day."""

    def __init__(self, database: Database) -> None:
        self._db = database

    async def find(self, request: str) -> Object | None:
        rows = await self._db.read("SELECT result FROM receipts WHERE request = ?", request)
        return json.loads(rows[0][0]) if rows else None

    def keep(self, request: str, result: Object) -> None:
        """Store a result. Call this with no `await` since the change itself, so that both are in one transaction."""
        now = time.time()
        self._db.write(_FORGET, (now - _KEPT_FOR,))
        self._db.write("INSERT INTO receipts VALUES (?, ?, ?)", (request, now, encode(result)))
