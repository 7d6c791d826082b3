"""Doing the daemon's work in the calling process."""

import asyncio
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from functools import partial

import uvloop

from foxflow.daemon.server import serve
from foxflow.engine.planning.flow_files import validate
from foxflow.engine.views.diagram import draw_file
from foxflow.executors.kind import PlanContext
from foxflow.model.errors import FoxflowError
from foxflow.model.workspace import Workspace
from foxflow.protocol.flows import Validated
from foxflow.transforms.pool import EvaluatorPool


def validate_in_process(workspace: Workspace, files: Sequence[str]) -> Validated:
    async def check() -> Validated:
        async with EvaluatorPool() as pool:
            return await validate(files, os.getcwd(), PlanContext.of(workspace, None), pool)

    return uvloop.run(check())


def draw_in_process(workspace: Workspace, file: str, notation: str) -> str:
    async def draw() -> str:
        async with EvaluatorPool() as pool:
            return await draw_file(file, os.getcwd(), PlanContext.of(workspace, None), pool, notation)

    return uvloop.run(draw())


@contextmanager
def serve_in_process(workspace: Workspace) -> Iterator[None]:
    """Serve the workspace on a thread, for the length of a block. Raises EALREADY beside a daemon."""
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
