"""The server's side of one JSON-RPC connection."""

import asyncio
import os
import resource
import socket
import struct
import sys
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

from foxflow.model import values
from foxflow.model.config import Limits
from foxflow.model.errors import Code, Failure, FoxflowError, RunError, failure, first_error, logged_failure
from foxflow.model.values import Json
from foxflow.protocol import framing
from foxflow.protocol.framing import encode_error

_CODES = {"EARG": framing.INVALID_PARAMS, "EINTERNAL": framing.INTERNAL_ERROR}
_MOST_IN_FLIGHT = 64
_LONGEST_BATCH = 10_000
_SPARE_DESCRIPTORS = 512
"""Clients that wait leave this many to the server's own work and to brief requests, or half if there are few."""
_PROBE_INTERVAL = 1.0
"""After a client has closed its sending side, nothing portable tells when it closes the other."""


class UnknownMethodError(FoxflowError):
    """A request for a method that does not exist."""


class Notify(Protocol):
    async def __call__(self, method: str, *messages: Json) -> None:
        """Send the caller a notification for each. `bytes` are JSON that is encoded already."""


@dataclass(frozen=True)
class Caller:
    """Whoever sent a request."""

    notify: Notify
    pid: int | None = None
    """The process that connected, if the system tells."""
    gone: asyncio.Event = field(default_factory=asyncio.Event)
    """Set once it has hung up, or from the start if there is no room for it to wait."""


class RequestHandler(Protocol):
    """What answers requests: the daemon's service, or a worker's push server."""

    async def call(self, name: str, params: Json, caller: Caller) -> Json: ...


def longest_line(limits: Limits) -> int:
    """Return the size in bytes of the longest request that a server reads."""
    return 4 * limits.value_size + 2**22


class RpcConnection:
    """Reads one client's requests, hands each to the handler in a task of its own, and writes the replies."""

    def __init__(self, handler: RequestHandler, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._handler = handler
        self._reader = reader
        self._writer = writer
        self._slots = asyncio.Semaphore(_MOST_IN_FLIGHT)
        self._unanswered: list[Json] = []
        self._caller = Caller(self._notify)
        self._is_crowded = False
        self._probe: asyncio.TimerHandle | None = None

    async def serve(self) -> None:
        """Answer requests until the client has sent its last, and close the connection.

        A client may close its sending side, as `socat` does, and still get its replies.
        """
        try:
            pid, uid = _peer(self._writer.get_extra_info("socket"))
            if uid != os.geteuid():
                wrong_user = failure("EPOLICY", "this daemon serves only the user who started it")
                self._send(encode_error(None, framing.SERVER_ERROR, wrong_user))
                return
            self._caller = replace(self._caller, pid=pid or None)  # 0 is a process outside the daemon's namespace
            self._is_crowded = _is_near_limit(self._writer.get_extra_info("socket").fileno())
            if self._is_crowded:  # what can be answered at once still is
                self._caller.gone.set()
            async with asyncio.TaskGroup() as requests:
                while (line := await self._next_line()) is not None:
                    await self._slots.acquire()
                    requests.create_task(self._answer_line(line))
                self._watch_for_hang_up()
        except Exception as error:
            self.refuse_all(logged_failure(error, "serving a connection"))
        finally:
            if self._probe:
                self._probe.cancel()
            self._writer.close()

    def refuse_all(self, error: Failure) -> None:
        """Answer every request that is still open with this error."""
        for request_id in self._unanswered:
            self._send(encode_error(request_id, framing.SERVER_ERROR, error))

    async def _next_line(self) -> bytes | None:
        try:
            return await self._reader.readline() or None
        except ConnectionError:
            return None
        except ValueError:
            self._send(_invalid_request("ELIMIT", "the request is far over limits.value_size"))
            return None

    async def _answer_line(self, line: bytes) -> None:
        try:
            if line.strip() and (reply := await self._reply_to(line)):
                with suppress(ConnectionError):
                    await self._deliver(reply + b"\n")
        finally:
            self._slots.release()

    async def _reply_to(self, line: bytes) -> bytes | None:
        """Return the reply to a request or a batch, or None if the line holds only notifications."""
        try:
            message = values.parse(line.decode("utf-8", "replace"), "the request")
        except FoxflowError as error:
            return encode_error(None, framing.PARSE_ERROR, error.failure)
        if not (isinstance(message, list) and message):
            return await self._answer(message)
        if len(message) > _LONGEST_BATCH:
            return _invalid_request("ELIMIT", f"a batch holds up to {_LONGEST_BATCH:,} requests")
        replies = [reply for request in message if (reply := await self._answer(request))]
        return b"[%s]" % b",".join(replies) if replies else None

    async def _answer(self, request: Json) -> bytes | None:
        match request:
            case {"jsonrpc": "2.0", "method": str(method)} if _is_id(request_id := request.get("id")):
                self._unanswered.append(request_id)
            case _:
                example = '{"jsonrpc": "2.0", "id": 1, "method": "flow.list", "params": {}}'
                return _invalid_request("EARG", f"a request is {example}")
        try:
            result = await self._handler.call(method, request.get("params", {}), self._caller)
            reply = framing.encode_result(request_id, result)
        except Exception as error:
            is_turned_away = self._is_crowded and isinstance(first_error(error), ConnectionResetError)
            reply = (
                _busy_reply(request_id) if is_turned_away else _failure_reply(request_id, method, first_error(error))
            )
        self._unanswered.remove(request_id)
        return reply if "id" in request else None

    async def _notify(self, method: str, *messages: Json) -> None:
        await self._deliver(framing.encode_notifications(method, *messages))

    async def _deliver(self, lines: bytes) -> None:
        """Write to the client, and wait for a slow one, so that nothing piles up in memory."""
        if self._writer.is_closing():
            raise ConnectionResetError
        self._writer.write(lines)
        await self._writer.drain()

    def _send(self, reply: bytes) -> None:
        if not self._writer.is_closing():
            self._writer.write(reply + b"\n")

    def _watch_for_hang_up(self) -> None:
        if self._hung_up():
            self._caller.gone.set()
        else:
            self._probe = asyncio.get_running_loop().call_later(_PROBE_INTERVAL, self._watch_for_hang_up)

    def _hung_up(self) -> bool:
        """Find out by writing nothing whether the client still reads. On macOS, POLLHUP is set for a half-close too."""
        if self._writer.is_closing():
            return True
        try:
            os.write(self._writer.get_extra_info("socket").fileno(), b"")
        except OSError as error:
            return not isinstance(error, BlockingIOError)
        return False


def _is_id(value: Json) -> bool:
    return value is None or isinstance(value, str | int) or (isinstance(value, float) and abs(value) < float("inf"))


def _failure_reply(request_id: Json, method: str, error: Exception) -> bytes:
    cause = logged_failure(error, f"answering {method}")
    is_unknown = isinstance(error, UnknownMethodError)
    code = framing.METHOD_NOT_FOUND if is_unknown else _CODES.get(cause["code"], framing.SERVER_ERROR)
    return encode_error(request_id, code, cause, error.data if isinstance(error, RunError) else None)


def _is_near_limit(descriptor: int) -> bool:
    """Say whether few descriptors were left when this one was opened. The system always gives the lowest free one."""
    limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return limit > 0 and descriptor >= limit - min(_SPARE_DESCRIPTORS, limit // 2)


def _busy_reply(request_id: Json) -> bytes:
    message = "too many clients are waiting for the daemon's `ulimit -n`; send the request again in a moment"
    return encode_error(request_id, framing.BUSY, failure("ELIMIT", message))


def _invalid_request(code: Code, message: str) -> bytes:
    return encode_error(None, framing.INVALID_REQUEST, failure(code, message))


_SOL_LOCAL, _LOCAL_PEERCRED, _LOCAL_PEERPID, _XUCRED_SIZE = 0, 1, 2, 76


def _peer(connection: Any) -> tuple[int, int]:
    """Return the process id and the user id of a Unix socket's other end."""
    if sys.platform == "linux":
        pid, uid, _ = struct.unpack("III", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    else:
        pid = connection.getsockopt(_SOL_LOCAL, _LOCAL_PEERPID)
        _, uid = struct.unpack_from("II", connection.getsockopt(_SOL_LOCAL, _LOCAL_PEERCRED, _XUCRED_SIZE))
    return pid, uid
