"""One request and one response on a connection, within limits of size and time."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from http import HTTPStatus
from typing import NamedTuple

import h11

from foxflow.model.envelope import envelope
from foxflow.model.errors import Code, Failure, failure
from foxflow.model.triggers import WebhookSettings
from foxflow.model.values import Json, encode, replace_surrogates

_CHUNK = 2**16
_ADVICE = {
    HTTPStatus.UNAUTHORIZED: [("WWW-Authenticate", "Bearer")],
    HTTPStatus.METHOD_NOT_ALLOWED: [("Allow", "POST")],
    HTTPStatus.TOO_MANY_REQUESTS: [("Retry-After", "60")],
    HTTPStatus.SERVICE_UNAVAILABLE: [("Retry-After", "60")],
}


class Request(NamedTuple):
    method: str
    target: str
    headers: dict[str, str]
    """Names are in lower case. Values are read as Latin-1, which keeps their bytes."""
    body: bytes


class Response(NamedTuple):
    status: HTTPStatus
    data: Json = None
    error: Failure | None = None


class RefusedError(Exception):
    def __init__(self, status: HTTPStatus, code: Code, message: str) -> None:
        super().__init__(message)
        self.response = Response(status, error=failure(code, message))


class Exchange:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, limits: WebhookSettings) -> None:
        self._reader = reader
        self._writer = writer
        self._limits = limits
        self._http = h11.Connection(h11.SERVER)
        self._wants_body = True

    async def serve(self, answer: Callable[[Request], Awaitable[Response]]) -> None:
        """A caller that has left, or is too slow to take its response, has nobody to be reported to."""
        try:
            with suppress(ConnectionError, TimeoutError):
                try:
                    response = await answer(await self._receive())
                except RefusedError as refusal:
                    response = refusal.response
                async with asyncio.timeout(self._limits.read_timeout):
                    await self._respond(response)
        finally:
            self._writer.transport.abort()

    async def _receive(self) -> Request:
        try:
            async with asyncio.timeout(self._limits.read_timeout):
                return await self._read()
        except TimeoutError:
            raise RefusedError(HTTPStatus.REQUEST_TIMEOUT, "ETIMEOUT", "the request came too slowly") from None
        except h11.RemoteProtocolError as error:
            raise RefusedError(HTTPStatus(error.error_status_hint), "EPARSE", f"not valid HTTP: {error}") from None

    async def _read(self) -> Request:
        if not isinstance(head := await self._next_event(), h11.Request):
            raise ConnectionResetError
        self._wants_body = head.method != b"HEAD"
        headers = {name.decode(): value.decode("latin-1") for name, value in head.headers}
        self._check_size(int(headers.get("content-length", 0)))
        if self._http.they_are_waiting_for_100_continue:
            self._send(h11.InformationalResponse(status_code=100, headers=[], reason="Continue"))
        body = bytearray()
        while isinstance(event := await self._next_event(), h11.Data):
            body += event.data
            self._check_size(len(body))
        return Request(head.method.decode(), head.target.decode(), headers, bytes(body))

    async def _next_event(self) -> object:
        while (event := self._http.next_event()) is h11.NEED_DATA:
            self._http.receive_data(await self._reader.read(_CHUNK))
        return event

    def _check_size(self, size: int) -> None:
        if size > self._limits.body_size:
            message = f"the body is over the {self._limits.body_size:,} bytes of webhooks.body_size"
            raise RefusedError(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "ELIMIT", message)

    async def _respond(self, response: Response) -> None:
        status = response.status
        body = replace_surrogates(encode(envelope("webhook", response.data, response.error, at=time.time()))).encode()
        headers = [("Content-Type", "application/json"), ("Content-Length", str(len(body))), ("Connection", "close")]
        self._send(h11.Response(status_code=status, headers=headers + _ADVICE.get(status, []), reason=status.phrase))
        if self._wants_body:
            self._send(h11.Data(body))
        self._writer.transport.set_write_buffer_limits(0)
        await self._writer.drain()
        self._writer.write_eof()
        while await self._reader.read(_CHUNK):  # closing on unread bytes is a reset, which may overtake the response
            pass

    def _send(self, event: h11.InformationalResponse | h11.Response | h11.Data) -> None:
        if self._writer.is_closing():
            raise ConnectionResetError
        self._writer.write(self._http.send(event))
