"""Serving the page on loopback, until a signal."""

import asyncio
import logging
import secrets
import signal
import socket
import threading
import webbrowser
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from logging.handlers import WatchedFileHandler

import uvicorn
import uvloop

from foxflow.model.errors import LOG_FORMAT, FoxflowError
from foxflow.model.workspace import Workspace
from foxflow.web.access import AccessControl
from foxflow.web.app import application
from foxflow.web.rendering import compile_templates

_HOST = "127.0.0.1"
_SHUTDOWN_TIMEOUT = 10


class _Server(uvicorn.Server):
    def capture_signals(self) -> AbstractContextManager[None]:  # type: ignore[override]
        """Leave signals to `_serve`. uvicorn's handlers would wait for event streams, which never end by themselves."""
        return nullcontext()


def serve(workspace: Workspace, port: int, announce: Callable[[str], None], *, open_browser: bool) -> None:
    """Serve the page, and call `announce` with its URL once it is listening. Bugs are logged in `daemon.log`."""
    workspace.create()
    log_file = WatchedFileHandler(workspace.path("daemon.log"), encoding="utf-8", errors="backslashreplace")
    logging.basicConfig(format=LOG_FORMAT, handlers=[log_file])
    try:
        listener = socket.create_server((_HOST, port))
    except OSError as error:
        raise FoxflowError("EIO", f"cannot listen on port {port}: {error.strerror}; choose another --port") from None

    def ready(url: str) -> None:
        announce(url)
        if open_browser:  # some browsers' commands return only when their window closes
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()

    with listener:
        uvloop.run(_serve(workspace, listener, ready))


async def _serve(workspace: Workspace, listener: socket.socket, ready: Callable[[str], None]) -> None:
    port, token, closing = listener.getsockname()[1], secrets.token_urlsafe(24), asyncio.Event()
    config = uvicorn.Config(
        AccessControl(application(workspace, closing), port, token),
        log_config=None,
        log_level="error",
        access_log=False,
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=_SHUTDOWN_TIMEOUT,
    )
    server = _Server(config)

    def close() -> None:
        server.should_exit = True
        closing.set()

    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, close)
    ready(f"http://{_HOST}:{port}/?token={token}")
    compile_templates()  # while the browser starts, so that no view waits for its own
    await server.serve([listener])
