"""The hubs that are in use. Those who use one at the same time share it, and the last to leave closes it."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import TypeAlias

from foxflow.bus.hubs.broker import broker_for, password_for
from foxflow.bus.hubs.hub import Hub
from foxflow.engine.store.database import Database
from foxflow.engine.store.hub import DatabaseHub
from foxflow.model.hub import DATABASE, HubSettings

_Key: TypeAlias = tuple[HubSettings, str | None]


class HubPool:
    """Opens each hub once, for all who use it."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._watchers: set[asyncio.Event] = set()
        self._open: dict[_Key, Hub] = {}
        self._users = Counter[_Key]()

    @asynccontextmanager
    async def open(self, settings: HubSettings, env: Mapping[str, str]) -> AsyncIterator[Hub]:
        """Use a hub for the length of a block. `env` is where its password is looked up."""
        key = settings, None if settings.hub == DATABASE else password_for(settings, env)
        if key not in self._open:
            self._open[key] = self._make(*key)
        self._users[key] += 1
        try:
            yield self._open[key]
        finally:
            self._users[key] -= 1
            if not self._users[key]:
                del self._users[key]
                await self._open.pop(key).close()

    def _make(self, settings: HubSettings, password: str | None) -> Hub:
        if settings.hub == DATABASE:
            return DatabaseHub(self._database, settings.keep, self._watchers)
        return broker_for(settings, password)
