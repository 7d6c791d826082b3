"""The same server, on a thread of the calling process."""

import asyncio
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import partial

import uvloop

from foxflow.daemon.server import serve
from foxflow.model.errors import FoxflowError
from foxflow.model.workspace import Workspace


@contextmanager
def hosting(workspace: Workspace) -> Iterator[None]:
    """Raises EALREADY beside a daemon. Clients, and agents' pushes, reach it on the usual socket."""
    listening: Future[Callable[[], object]] = Future()

    async def host() -> None:
        stopping = asyncio.Event()
        stop = partial(asyncio.get_running_loop().call_soon_threadsafe, stopping.set)
        try:
            await serve(workspace, stopping, lambda: listening.set_result(stop))
        except FoxflowError as error:
            if not listening.done():  # a later failure reaches the caller as the reply to its request
                listening.set_exception(error)

    thread = threading.Thread(target=lambda: uvloop.run(host()), name="foxflow", daemon=True)
    thread.start()
    stop = listening.result()
    try:
        yield
    finally:
        with suppress(RuntimeError):  # it has stopped already
            stop()
        thread.join()
