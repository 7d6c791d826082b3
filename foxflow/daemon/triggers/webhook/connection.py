"""One caller's connection: uvicorn's HTTP protocol, with time limits and with envelopes for its own refusals.

uvicorn has no setting that limits the time to send headers, or to take a response, and ASGI sees neither.
"""

import asyncio
import time
from collections.abc import Callable
from http import HTTPStatus

from starlette.responses import Response
from uvicorn import Config
from uvicorn.protocols.http.h11_impl import H11Protocol
from uvicorn.server import ServerState

from foxflow.model.envelope import envelope
from foxflow.model.errors import Code, Failure, failure
from foxflow.model.triggers import WebhookSettings
from foxflow.model.values import Json, encode, replace_surrogates

_HEADERS_BY_STATUS = {
    HTTPStatus.UNAUTHORIZED: {"WWW-Authenticate": "Bearer"},
    HTTPStatus.METHOD_NOT_ALLOWED: {"Allow": "POST"},
    HTTPStatus.TOO_MANY_REQUESTS: {"Retry-After": "60"},
    HTTPStatus.SERVICE_UNAVAILABLE: {"Retry-After": "60"},
}


def envelope_response(status: HTTPStatus, data: Json = None, error: Failure | None = None) -> Response:
    """Return a response whose body is an envelope, and that ends its connection."""
    body = replace_surrogates(encode(envelope("webhook", data, error, at=time.time())))
    return Response(body, status, {"Connection": "close", **_HEADERS_BY_STATUS.get(status, {})}, "application/json")


def error_response(status: HTTPStatus, code: Code, message: str) -> Response:
    return envelope_response(status, error=failure(code, message))


class WebhookConnection(H11Protocol):
    """A connection that carries one request. The application finds it at `request.state.connection`."""

    def __init__(self, config: Config, settings: WebhookSettings, open_connections: set["WebhookConnection"]) -> None:
        super().__init__(config, ServerState(), {"connection": self})
        self.settings = settings
        self.path: str | None = None
        """The path of the webhook that is answering it."""
        self.is_refused = False
        self.closed = asyncio.Event()
        self._open_connections = open_connections
        self._timer: asyncio.TimerHandle | None = None

    def refuse(self, status: HTTPStatus, code: Code, message: str) -> None:
        """Answer a request that has not been read whole, and discard the rest of it until the caller closes.

        Closing on unread bytes would reset the connection, and the reset may overtake the response.
        """
        if self.is_refused or self.transport.is_closing():
            return
        self.is_refused = True
        response = error_response(status, code, message)
        lines = [f"HTTP/1.1 {status.value} {status.phrase}".encode(), *map(b": ".join, response.raw_headers)]
        self.transport.write(b"\r\n".join([*lines, b"", response.body]))
        self.transport.write_eof()
        self.flow.resume_reading()
        self._set_timer(self.transport.abort)

    async def abort(self) -> None:
        """Close the connection without a response, and wait until its request is no longer being handled."""
        self.transport.abort()
        if self.tasks:
            await asyncio.wait(self.tasks)

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        if len(self._open_connections) >= self.settings.connections:
            transport.abort()
            return
        self._open_connections.add(self)
        self._set_timer(lambda: self.refuse(HTTPStatus.REQUEST_TIMEOUT, "ETIMEOUT", "the request came too slowly"))

    def data_received(self, data: bytes) -> None:
        if self.is_refused or self._has_whole_request():
            return
        super().data_received(data)
        if self._has_whole_request() and not self.is_refused:
            self._set_timer(None)

    def eof_received(self) -> bool:  # type: ignore[override]
        """Stay open for a caller that has sent its whole request and then closed its own side, as `nc` does."""
        return self._has_whole_request() and not self.is_refused

    def send_400_response(self, msg: str) -> None:
        self.refuse(HTTPStatus.BAD_REQUEST, "EPARSE", "the request is not valid HTTP")

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self._set_timer(self.transport.abort)

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._set_timer(None)
        self._open_connections.discard(self)
        self.closed.set()

    def _has_whole_request(self) -> bool:
        return self.cycle is not None and not self.cycle.more_body

    def _set_timer(self, on_timeout: Callable[[], None] | None) -> None:
        """Replace the connection's one timer, which runs for `read_timeout`."""
        if self._timer:
            self._timer.cancel()
        self._timer = self.loop.call_later(self.settings.read_timeout, on_timeout) if on_timeout else None
