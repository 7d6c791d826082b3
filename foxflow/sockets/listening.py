"""Listening on one of a workspace's sockets, and making it again when a client finds it gone."""

import asyncio
import logging
import os
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

from foxflow.model.concurrency import background_tasks
from foxflow.model.workspace import Workspace
from foxflow.sockets.connecting import fifo_of
from foxflow.sockets.directory import make_socket_directory

log = logging.getLogger(__name__)

_REQUESTS_AT_ONCE, _BINDS = 4096, 3

Serve = Callable[[socket.socket], Awaitable[asyncio.AbstractServer]]


def bind(workspace: Workspace, name: str) -> socket.socket:
    """Return a listening socket, in place of any that has this name."""
    for _ in range(_BINDS - 1):
        with suppress(FileNotFoundError):  # the directory was being emptied just then
            return _bind(os.path.join(make_socket_directory(workspace), name))
    return _bind(os.path.join(make_socket_directory(workspace), name))


def _bind(path: str) -> socket.socket:
    with suppress(FileNotFoundError):
        os.unlink(path)
    listener = socket.socket(socket.AF_UNIX)
    try:
        listener.bind(path)
        os.chmod(path, 0o600)
        listener.listen()
    except OSError:
        listener.close()
        raise
    return listener


@asynccontextmanager
async def listening(
    workspace: Workspace, name: str, serve: Serve, listener: socket.socket | None = None
) -> AsyncIterator[None]:
    """Serve a socket for the length of a block. `listener` is that socket, if it has been bound already."""
    loop, asked = asyncio.get_running_loop(), asyncio.Event()
    server = await serve(listener or bind(workspace, name))

    def on_request() -> None:
        with suppress(BlockingIOError):  # a predecessor that is on its way out has read it
            os.read(fifo, _REQUESTS_AT_ONCE)
        asked.set()

    async def keep_bound() -> None:
        nonlocal server
        while await asked.wait():
            asked.clear()
            try:
                if not os.path.exists(os.path.join(make_socket_directory(workspace), name)):
                    log.warning("%s has been removed; making it again", name)
                    server.close()
                    server = await serve(bind(workspace, name))
            except OSError as error:
                log.error("could not make %s again: %s", name, error)

    with suppress(FileExistsError):
        os.mkfifo(fifo_of(workspace, name), 0o600)
    fifo = os.open(fifo_of(workspace, name), os.O_RDWR | os.O_NONBLOCK)  # as its own writer, it never reads an end
    loop.add_reader(fifo, on_request)
    try:
        async with background_tasks(keep_bound()):
            yield
    finally:
        loop.remove_reader(fifo)
        os.close(fifo)
        server.close()
