"""The hub in the workspace's database. The daemon alone writes there, so it can wake its readers itself."""

import asyncio
import time

from foxflow.bus.hubs.hub import PAGE, Hub, Position, StoredEmission
from foxflow.engine.store.database import Database


class DatabaseHub(Hub):
    """A hub on the `emissions` table."""

    def __init__(self, database: Database, keep: float, watchers: set[asyncio.Event]) -> None:
        """Make a hub. `watchers` is shared by all the hubs on one database."""
        super().__init__()
        self._db = database
        self._keep = keep
        self._watchers = watchers

    async def position(self) -> Position:
        [(last,)] = await self._db.read("SELECT coalesce(max(position), 0) FROM emissions")
        return str(last)

    async def close(self) -> None:
        """Do nothing, since the database is the engine's."""

    async def _append(self, event_id: str, name: str, payload: str) -> None:
        now = time.time()
        self._db.write("DELETE FROM emissions WHERE at < ?", (now - self._keep,))
        self._db.write(
            "INSERT OR IGNORE INTO emissions (id, at, name, payload) VALUES (?, ?, ?, ?)",
            (event_id, now, name, payload),
        )
        self._db.after_commit(self._wake)
        await self._db.committed()

    async def _fetch(self, after: Position) -> list[StoredEmission]:
        query = "SELECT position, id, name, payload FROM emissions WHERE position > ? ORDER BY position LIMIT ?"
        rows = await self._db.read(query, int(after), PAGE, flush=False)
        return [StoredEmission(str(position), *rest) for position, *rest in rows]

    async def _watch(self, after: Position) -> None:
        self._watchers.add(stored := asyncio.Event())
        try:
            if not await self._fetch(after):
                await stored.wait()
        finally:
            self._watchers.remove(stored)

    def _wake(self) -> None:
        for watcher in self._watchers:
            watcher.set()
