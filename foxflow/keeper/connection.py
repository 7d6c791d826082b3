"""One end of a connection to the keeper: a JSON message a line, each handed over the moment that it arrives."""

import asyncio
import json
from collections.abc import Callable
from typing import Any, cast

from foxflow.keeper.messages import KeeperRequest, KeeperResponse

_LINE_LIMIT = 64 * 2**20
_encode = json.JSONEncoder(check_circular=False, separators=(",", ":")).encode
_decode = json.JSONDecoder().raw_decode
"""Both ends are foxflow's, so there is no white space around a message for `loads` to spend its time looking for."""


class KeeperConnection(asyncio.Protocol):
    """Sends lines of JSON, and calls `on_message` with each one that it receives."""

    def __init__(self, on_message: Callable[[Any], None]) -> None:
        self.closed: asyncio.Future[Exception | None] = asyncio.get_running_loop().create_future()
        """Its result is the error that ended the connection, if any did."""
        self._on_message = on_message
        self._transport: asyncio.Transport | None = None
        self._is_closing = False
        self._buffer = bytearray()

    def send(self, message: KeeperRequest | KeeperResponse) -> None:
        """Send a message, or drop it if the connection is closing."""
        if self._transport and not self._transport.is_closing():
            self._transport.write(f"{_encode(message)}\n".encode())

    def close(self) -> None:
        """Close the connection. What was sent is still delivered. Messages not yet handed over are discarded."""
        self._is_closing = True
        if self._transport:
            self._transport.close()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        if self._is_closing:
            transport.close()

    def data_received(self, data: bytes) -> None:
        self._buffer += data
        if b"\n" in data:
            *lines, self._buffer = self._buffer.split(b"\n")
            for line in lines:
                if not self._is_closing:
                    message, _ = _decode(line.decode())
                    self._on_message(message)
        elif len(self._buffer) > _LINE_LIMIT:
            raise ValueError(f"a message to or from the keeper is over {_LINE_LIMIT:,} bytes")

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set_result(exc)
