"""The hub on Redis Streams. A position is an entry's id."""

from typing import Any

from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import AuthenticationError, ConnectionError, RedisError, TimeoutError

from foxflow.bus.hubs.broker import DEADLINE, Broker
from foxflow.bus.hubs.hub import PAGE, Position, StoredEmission
from foxflow.model.hub import HubSettings

# A script, so that no crash comes between storing an event and remembering its id. Ages are by the server's clock.
_APPEND = """
if redis.call('EXISTS', KEYS[2]) == 1 then return end
local oldest = string.format('%.0f', math.max(0, redis.call('TIME')[1] * 1000 - ARGV[4]))
redis.call('XADD', KEYS[1], 'MINID', oldest, '*', 'id', ARGV[1], 'name', ARGV[2], 'data', ARGV[3])
redis.call('SET', KEYS[2], '', 'PX', ARGV[4])
"""


class RedisHub(Broker):
    """A hub on a Redis server."""

    library_error = RedisError

    def __init__(self, settings: HubSettings, password: str | None) -> None:
        super().__init__(settings, password)
        self._stream = settings.stream
        self._client: Any = Redis.from_url(
            settings.address,
            username=self._user,
            password=password,
            protocol=2,
            decode_responses=True,
            encoding_errors="replace",
            socket_timeout=None,  # a read blocks for as long as nothing happens, and keep-alives find a dead peer
            socket_keepalive=True,
            socket_connect_timeout=DEADLINE,
            retry=Retry(NoBackoff(), 1),  # a pooled connection may date from before a restart
        )

    async def position(self) -> Position:
        async with self._request():
            newest = await self._client.xrevrange(self._stream, count=1)
        return str(newest[0][0]) if newest else "0-0"

    async def close(self) -> None:
        with self._translated():
            await self._client.aclose()

    async def _append(self, event_id: str, name: str, payload: str) -> None:
        keys, keep = (self._stream, f"{self._stream}:id:{event_id}"), round(self._settings.keep * 1000)
        async with self._request():
            await self._client.eval(_APPEND, len(keys), *keys, event_id, name, payload, keep)

    async def _fetch(self, after: Position) -> list[StoredEmission]:
        async with self._request():
            entries = await self._client.xrange(self._stream, f"({after}", count=PAGE)
        return [
            StoredEmission(at, entry.get("id", at), entry.get("name", ""), entry.get("data", ""))
            for at, entry in entries
        ]

    async def _watch(self, after: Position) -> None:
        with self._translated():
            await self._client.xread({self._stream: after}, count=1, block=0)

    def _is_outage(self, error: Exception) -> bool:
        is_lost = isinstance(error, OSError | ConnectionError | TimeoutError)
        return is_lost and not isinstance(error, AuthenticationError)


HUB = RedisHub
