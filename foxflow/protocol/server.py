"""JSON-RPC 2.0 on one connection, one message a line."""

import asyncio
import logging
import os
import select
import socket
import struct
import sys
from contextlib import suppress
from typing import Any, Protocol

from foxflow.model import values
from foxflow.model.config import Limits
from foxflow.model.errors import Failure, FoxflowError, RunError, as_failure, failure
from foxflow.model.values import Json, Object

log = logging.getLogger(__name__)

_PARSE_ERROR, _INVALID_REQUEST, _NO_METHOD, _INVALID_PARAMS, _INTERNAL, _REFUSED = (
    -32700,
    -32600,
    -32601,
    -32602,
    -32603,
    -32000,
)
_CODES = {"EARG": _INVALID_PARAMS, "EINTERNAL": _INTERNAL}
_MOST_IN_FLIGHT = 64
_LONGEST_BATCH = 10_000


class UnknownMethodError(FoxflowError):
    """A request for a method that does not exist."""


class Notify(Protocol):
    async def __call__(self, method: str, *messages: Json) -> None:
        """Send the caller a notification for each. `bytes` are JSON that is encoded already."""


class RequestHandler(Protocol):
    async def call(self, name: str, params: Json, notify: Notify, caller_gone: asyncio.Event) -> Json: ...


def longest_line(limits: Limits) -> int:
    return 4 * limits.value_size + 2**22


class RpcConnection:
    def __init__(self, service: RequestHandler, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._service = service
        self._reader = reader
        self._writer = writer
        self._room = asyncio.Semaphore(_MOST_IN_FLIGHT)
        self._unanswered: list[Json] = []
        self._gone = asyncio.Event()

    async def serve(self) -> None:
        """A client may close its sending side, as `socat` does, and still get its replies."""
        try:
            if peer_uid(self._writer.get_extra_info("socket")) != os.geteuid():
                self._send(
                    _error(None, _REFUSED, failure("EPOLICY", "this daemon serves only the user who started it"))
                )
                return
            async with asyncio.TaskGroup() as requests:
                while (line := await self._next_line()) is not None:
                    await self._room.acquire()
                    requests.create_task(self._answer_line(line))
                if self._hung_up():
                    self._gone.set()
        finally:
            self._writer.close()

    def refuse_all(self, error: Failure) -> None:
        for request_id in self._unanswered:
            self._send(_error(request_id, _REFUSED, error))

    async def _next_line(self) -> bytes | None:
        try:
            return await self._reader.readline() or None
        except ConnectionError:
            return None
        except ValueError:
            self._send(_error(None, _INVALID_REQUEST, failure("ELIMIT", "the request is far over limits.value_size")))
            return None

    async def _answer_line(self, line: bytes) -> None:
        try:
            if line.strip() and (reply := await self._reply_to(line)):
                with suppress(ConnectionError):
                    await self._deliver(_encoded(reply) + b"\n")
        finally:
            self._room.release()

    async def _reply_to(self, line: bytes) -> Json:
        try:
            message = values.parse(line.decode("utf-8", "replace"), "the request")
        except FoxflowError as error:
            return _error(None, _PARSE_ERROR, error.failure)
        if isinstance(message, list) and len(message) > _LONGEST_BATCH:
            return _error(None, _INVALID_REQUEST, failure("ELIMIT", f"a batch holds up to {_LONGEST_BATCH:,} requests"))
        if isinstance(message, list) and message:
            return [reply for request in message if (reply := await self._answer(request))]
        return await self._answer(message)

    async def _answer(self, request: Json) -> Object | None:
        match request:
            case {"jsonrpc": "2.0", "method": str(method)} if _is_id(request_id := request.get("id")):
                self._unanswered.append(request_id)
            case _:
                shape = 'a request is {"jsonrpc": "2.0", "id": 1, "method": "flow.list", "params": {}}'
                return _error(None, _INVALID_REQUEST, failure("EARG", shape))
        try:
            result = await self._service.call(method, request.get("params", {}), self._notify, self._gone)
            reply = {"jsonrpc": "2.0", "id": request_id, "result": result}
        except Exception as error:
            reply = _failure_reply(request_id, error)
        self._unanswered.remove(request_id)
        return reply if "id" in request else None

    async def _notify(self, method: str, *messages: Json) -> None:
        frame = b'{"jsonrpc":"2.0","method":%s,"params":%%s}\n' % _encoded(method)
        await self._deliver(
            b"".join(frame % (each if isinstance(each, bytes) else _encoded(each)) for each in messages)
        )

    async def _deliver(self, lines: bytes) -> None:
        """Waits for a slow reader, so that nothing piles up in memory."""
        if self._writer.is_closing():
            raise ConnectionResetError
        self._writer.write(lines)
        await self._writer.drain()

    def _send(self, message: Json) -> None:
        if not self._writer.is_closing():
            self._writer.write(_encoded(message) + b"\n")

    def _hung_up(self) -> bool:
        if self._writer.is_closing():
            return True
        poll = select.poll()
        poll.register(self._writer.get_extra_info("socket").fileno(), select.POLLHUP)
        return bool(poll.poll(0))


def _encoded(value: Json) -> bytes:
    return values.encode(value).encode("utf-8", "backslashreplace")


def _is_id(value: Json) -> bool:
    return value is None or isinstance(value, str | int) or (isinstance(value, float) and abs(value) < float("inf"))


def _failure_reply(request_id: Json, error: Exception) -> Object:
    if not isinstance(error, FoxflowError | OSError):
        log.error("a request failed", exc_info=error)
    cause = as_failure(error)
    code = _NO_METHOD if isinstance(error, UnknownMethodError) else _CODES.get(cause["code"], _REFUSED)
    reply = _error(request_id, code, cause)
    if isinstance(error, RunError):
        reply["error"]["data"] = {**cause, "data": error.data}
    return reply


def _error(request_id: Json, code: int, cause: Failure) -> Object:
    return {"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": cause["message"], "data": cause}}


_SOL_LOCAL, _LOCAL_PEERCRED, _XUCRED_SIZE = 0, 1, 76


def peer_uid(connection: Any) -> int:
    """Linux gives `pid, uid, gid`, and macOS `version, uid, …`."""
    asked = (
        (socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        if sys.platform == "linux"
        else (_SOL_LOCAL, _LOCAL_PEERCRED, _XUCRED_SIZE)
    )
    return int(struct.unpack_from("II", connection.getsockopt(*asked))[1])
