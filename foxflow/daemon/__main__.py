"""`python -m foxflow.daemon WORKSPACE [--supervised]`, where WORKSPACE is a root or a state directory.

It writes one line on stdout: `null` once it is listening, or why it is not.
"""

import asyncio
import gc
import json
import logging
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress

if __name__ == "__main__":
    gc.disable()  # importing makes no garbage, and looking for it would take a seventh of the time

import uvloop

from foxflow.client.blocking import RpcClient
from foxflow.client.startup import wait_for_exit
from foxflow.daemon.server import serve
from foxflow.daemon.service_files import SUPERVISED
from foxflow.keeper.launch import raise_descriptor_limit
from foxflow.keeper.logs import log_to_stderr
from foxflow.keeper.process_tag import set_tag
from foxflow.model.errors import Failure, FoxflowError
from foxflow.model.workspace import Workspace

log = logging.getLogger("foxflow.daemon")

_ALLOCATIONS_PER_COLLECTION = 200_000
"""A run's state is many small objects that live on, which the collector would otherwise scan again and again."""


async def run(workspace: Workspace, *, supervised: bool) -> int:
    report = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    def report_start(error: Failure | None = None) -> None:
        if not report.closed:
            with suppress(BrokenPipeError), report:  # whoever started this may be gone
                report.write(json.dumps(error))

    stopping = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stopping.set)
    try:
        await (
            _take_over(workspace, stopping, report_start)
            if supervised
            else serve(workspace, stopping, report_start, "daemon")
        )
    except FoxflowError as error:
        log.error("%s", error)
        report_start(None if error.code == "EALREADY" else error.failure)
        return 1
    if not stopping.is_set():
        _start_again(workspace.present_path(sys.executable))
    return 0


def _start_again(python: str) -> None:
    """Replace this process with the same daemon on another Python. Nobody waits to hear how that start goes."""
    log.info("starting again, on %s", python)
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    os.execv(python, [python, *sys.orig_argv[1:]])


async def _take_over(workspace: Workspace, stopping: asyncio.Event, on_listening: Callable[[], None]) -> None:
    """Serve as a service, in place of any daemon that a client or the keeper started, which no manager watches."""
    while not stopping.is_set():
        try:
            await serve(workspace, stopping, on_listening, "supervised")
            return
        except FoxflowError as error:
            if error.code != "EALREADY":
                raise
        if last := await asyncio.to_thread(RpcClient(workspace).call_if_running, "daemon.stop"):
            await asyncio.to_thread(wait_for_exit, last["pid"])


if __name__ == "__main__":
    served = Workspace.at(sys.argv[1])
    log_to_stderr(lambda: served.path("daemon.log"))
    logging.getLogger("foxflow").setLevel(logging.INFO)
    raise_descriptor_limit()
    set_tag(None)
    gc.freeze()
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    gc.enable()
    status = uvloop.run(run(served, supervised=SUPERVISED in sys.argv[2:]))
    os._exit(status)  # no stuck thread may keep a finished daemon alive
