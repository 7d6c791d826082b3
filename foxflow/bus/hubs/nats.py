"""The hub on NATS JetStream. A position is a message's sequence number."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from nats import errors
from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.js import JetStreamContext, api
from nats.js.errors import NoStreamResponseError, NotFoundError, ServiceUnavailableError

from foxflow.bus.hubs.broker import DEADLINE, Broker
from foxflow.bus.hubs.hub import Position, StoredEmission
from foxflow.model.errors import FoxflowError
from foxflow.model.hub import HubSettings

log = logging.getLogger(__name__)

_ID, _NAME = "Nats-Msg-Id", "Foxflow-Event"
_OUTAGES = (
    OSError,
    errors.NoServersError,
    errors.ConnectionClosedError,
    errors.StaleConnectionError,
    NoStreamResponseError,
    ServiceUnavailableError,
)


class NatsHub(Broker):
    """A hub on a NATS server.

    The library is told not to reconnect: a consumer would not survive the server's restart, so a reader starts over.
    """

    library_error = errors.Error

    def __init__(self, settings: HubSettings, password: str | None) -> None:
        super().__init__(settings, password)
        self._stream = settings.stream
        self._subject = f"foxflow.{settings.stream}"
        self._client = Client()
        self._connecting = asyncio.Lock()
        self._in_flight: set[asyncio.Timeout] = set()
        self._woken = asyncio.Event()
        """Set when the watcher's consumer delivers, or the connection ends."""

    async def position(self) -> Position:
        async with self._jetstream() as jetstream:
            return str(await self._last_sequence(jetstream))

    async def close(self) -> None:
        await _close(self._client)

    async def _append(self, event_id: str, name: str, payload: str) -> None:
        async with self._jetstream() as jetstream:
            await jetstream.publish(self._subject, payload.encode(), headers={_ID: event_id, _NAME: name})

    async def _fetch(self, after: Position) -> list[StoredEmission]:
        async with self._jetstream() as jetstream:
            try:
                message = await jetstream.get_msg(self._stream, int(after) + 1, self._subject, next=True)
            except NotFoundError:
                return []
        position, headers, payload = str(message.seq), message.headers or {}, message.data or b""
        return [
            StoredEmission(
                position, headers.get(_ID, position), headers.get(_NAME, ""), payload.decode(errors="replace")
            )
        ]

    async def _watch(self, after: Position) -> None:
        """Wait on a consumer of its own, which the server removes soon after its subscription ends."""
        async with self._jetstream() as jetstream:
            if await self._last_sequence(jetstream) < int(after):
                stream = f"the stream {self._stream!r} at {self._settings.address}"
                raise FoxflowError("EIO", f"{stream} has lost its events; give the server a lasting `store_dir`")
            self._woken.clear()
            subscription = await self._client.subscribe(self._client.new_inbox(), cb=self._on_message)
        try:
            async with self._jetstream() as jetstream:
                await jetstream.add_consumer(
                    self._stream,
                    deliver_subject=subscription.subject,
                    filter_subject=self._subject,
                    deliver_policy=api.DeliverPolicy.BY_START_SEQUENCE,
                    opt_start_seq=int(after) + 1,
                    ack_policy=api.AckPolicy.NONE,
                    headers_only=True,
                )
            await self._woken.wait()
        finally:
            with suppress(errors.ConnectionClosedError):  # it has gone with the connection
                await subscription.unsubscribe()

    async def _on_message(self, message: Msg) -> None:
        self._woken.set()

    async def _on_disconnect(self) -> None:
        """End the watch and the open requests, which the library would leave to wait out their time."""
        self._woken.set()
        for deadline in self._in_flight:
            if not deadline.expired():
                deadline.reschedule(0)

    async def _last_sequence(self, jetstream: JetStreamContext) -> int:
        return (await jetstream.stream_info(self._stream)).state.last_seq

    @asynccontextmanager
    async def _jetstream(self) -> AsyncIterator[JetStreamContext]:
        async with self._request() as deadline:
            client = await self._connected()
            self._in_flight.add(deadline)
            try:
                yield client.jetstream(timeout=DEADLINE)
            finally:
                self._in_flight.remove(deadline)
                if not client.is_connected:  # the library skips its callback if it fails to flush as it closes
                    self._woken.set()

    async def _connected(self) -> Client:
        async with self._connecting:
            if not self._client.is_connected:
                client = Client()
                try:
                    await self._connect(client)
                    await self._ensure_stream(client.jetstream(timeout=DEADLINE))
                except BaseException:
                    await _close(client)
                    raise
                self._client = client
        return self._client

    async def _connect(self, client: Client) -> None:
        user, password = self._user, self._password
        try:
            await client.connect(
                self._settings.address,
                user=user,
                password=password if user else None,
                token=None if user else password,
                allow_reconnect=False,
                max_reconnect_attempts=1,
                reconnect_time_wait=0,
                connect_timeout=int(DEADLINE),
                error_cb=_log_error,
                closed_cb=self._on_disconnect,
            )
        except errors.Error as error:
            if "authoriz" in str(error).lower():
                raise
            raise ConnectionError("no NATS server answers") from error

    async def _ensure_stream(self, jetstream: JetStreamContext) -> None:
        """Make the stream. One that exists is left as it is, since other workspaces and its operator share it."""
        try:
            await jetstream.stream_info(self._stream)
        except NotFoundError:
            keep = self._settings.keep
            await jetstream.add_stream(name=self._stream, subjects=[self._subject], max_age=keep, duplicate_window=keep)
        except ServiceUnavailableError as error:
            raise ConnectionError("JetStream does not answer; nats-server needs --jetstream") from error

    def _is_outage(self, error: Exception) -> bool:
        return isinstance(error, _OUTAGES)


async def _close(client: Client) -> None:
    try:
        async with asyncio.timeout(DEADLINE):
            await client.close()
    except OSError as error:
        await _log_error(error)


async def _log_error(error: Exception) -> None:
    """Log an error without the library's traceback. Whatever matters also fails a request, and is reported there."""
    log.debug("NATS: %s", type(error).__name__)


HUB = NatsHub
