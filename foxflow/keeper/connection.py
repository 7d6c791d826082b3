"""One end of a connection to the keeper: a JSON message a line, each handed over the moment that it arrives."""

import asyncio
import json
from collections.abc import Callable
from typing import Any, cast

_LINE_LIMIT = 64 * 2**20
_encode = json.JSONEncoder(check_circular=False, separators=(",", ":")).encode
_decode = json.JSONDecoder().raw_decode
"""Both ends are foxflow's, so there is no white space around a message for `loads` to spend its time looking for."""


class KeeperConnection(asyncio.Protocol):
    def __init__(self, on_message: Callable[["KeeperConnection", Any], None]) -> None:
        self.closed: asyncio.Future[Exception | None] = asyncio.get_running_loop().create_future()
        """Its result is the error that ended the connection, if any did."""
        self._on_message = on_message
        self._transport: asyncio.Transport | None = None
        self._is_unwanted = False
        self._unfinished = bytearray()

    def send(self, message: Any) -> None:
        """It is dropped if the connection is closing."""
        if self._transport and not self._transport.is_closing():
            self._transport.write(f"{_encode(message)}\n".encode())

    def close(self) -> None:
        """What was sent is still delivered. What was not yet handed over is discarded."""
        self._is_unwanted = True
        if self._transport:
            self._transport.close()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)
        if self._is_unwanted:
            transport.close()

    def data_received(self, data: bytes) -> None:
        self._unfinished += data
        if b"\n" in data:
            *lines, self._unfinished = self._unfinished.split(b"\n")
            for line in lines:
                if not self._is_unwanted:
                    message, _ = _decode(line.decode())
                    self._on_message(self, message)
        elif len(self._unfinished) > _LINE_LIMIT:
            raise ValueError(f"a message to or from the keeper is over {_LINE_LIMIT:,} bytes")

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set_result(exc)
