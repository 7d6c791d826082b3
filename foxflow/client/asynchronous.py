"""`daemon/client.py`'s exchange on an event loop. That module says what is sent, and how often."""

import asyncio
import json
import socket
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing, suppress

from foxflow.client.blocking import connect, request_attempts
from foxflow.client.startup import start_daemon
from foxflow.model.values import Object
from foxflow.model.workspace import Workspace
from foxflow.protocol import SOCKET

_CHUNK = 2**18


async def messages(
    workspace: Workspace, method: str, params: Callable[[], Object], *, streams: bool
) -> AsyncGenerator[Object, None]:
    """The notifications that a request brings, and last its reply."""
    for request in request_attempts(workspace, method, params, streams=streams):
        if (connection := connect(workspace, SOCKET)) is None:
            # The thread hands over no socket, which nobody would close after a cancellation.
            await asyncio.to_thread(lambda: start_daemon(workspace).close())
            continue
        async with aclosing(_exchange(connection, request)) as incoming:
            async for message in incoming:
                yield message
                if "id" in message:
                    return


async def _exchange(connection: socket.socket, request: bytes) -> AsyncGenerator[Object, None]:
    """Not a `StreamReader`, whose one limit would either refuse long lines or buffer a whole log for a slow reader."""
    loop, partial = asyncio.get_running_loop(), bytearray()
    with connection:
        connection.setblocking(False)
        with suppress(ConnectionError):  # the daemon may have said why before it hung up
            await loop.sock_sendall(connection, request)
        with suppress(ConnectionError):
            while chunk := await loop.sock_recv(connection, _CHUNK):
                *ends, rest = chunk.split(b"\n")
                for end in ends:
                    yield json.loads(partial + end)
                    partial.clear()
                partial += rest
                await asyncio.sleep(0)  # a socket that always has data would never let other tasks run
