"""A worker's life: take the directory, join the queue, and leave once what it has is finished."""

import asyncio
import os
import shutil
import signal
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from datetime import timedelta

from temporalio import activity
from temporalio.client import Client
from temporalio.common import RawValue
from temporalio.worker import Worker

from foxflow.cluster.connection import connect
from foxflow.cluster.worker.activity import HEARTBEAT, run_activity
from foxflow.cluster.worker.context import WorkerContext
from foxflow.cluster.worker.push_server import PushServer
from foxflow.cluster.workflow import ATTEMPT, AttemptWorkflow
from foxflow.engine.location.claim import claimed
from foxflow.keeper import SOCKET as KEEPER_SOCKET
from foxflow.keeper.client import KeeperClient
from foxflow.model.concurrency import background_tasks
from foxflow.model.errors import FoxflowError, failure
from foxflow.model.workspace import Workspace
from foxflow.protocol import SOCKET as DAEMON_SOCKET
from foxflow.sockets.connecting import connect as connect_socket
from foxflow.sockets.directory import socket_directory
from foxflow.sockets.listening import listening
from foxflow.transforms.pool import EvaluatorPool

_TO_STOP = (signal.SIGINT, signal.SIGTERM)


class StopSignals:
    """Signals to stop: the first time after the attempts, the second time with them, and the third time at once."""

    def __init__(self) -> None:
        self.finish = asyncio.Event()
        self.abort = asyncio.Event()
        self._loop = asyncio.get_running_loop()
        for number in _TO_STOP:
            self._loop.add_signal_handler(number, self._first)
        if signal.getsignal(signal.SIGHUP) is not signal.SIG_IGN:  # as under nohup
            self._loop.add_signal_handler(signal.SIGHUP, self.finish.set)

    def _first(self) -> None:
        self.finish.set()
        for number in _TO_STOP:
            self._loop.add_signal_handler(number, self._second)

    def _second(self) -> None:
        """Abort the attempts, and let a third signal kill: reporting needs Temporal and git, which may be down."""
        self.abort.set()
        for number in _TO_STOP:
            self._loop.remove_signal_handler(number)
            signal.signal(number, signal.SIG_DFL)


_STICKY_TIMEOUT = timedelta(seconds=2)
"""How long a workflow's next task waits for the worker that had its last, which may be dead."""


async def serve(workspace: Workspace, queue: str, slots: int, name: str | None, say: Callable[[str], None]) -> None:
    """Run a worker until it is told to stop."""
    _require_unused(workspace)
    client, name = await connect(os.environ), name or f"{socket.gethostname()}:{os.path.basename(workspace.root)}"
    signals = StopSignals()
    async with _open_worker(workspace, client, name, say) as worker:

        @activity.defn(name=ATTEMPT)
        async def run_attempt(job: RawValue) -> None:
            await run_activity(worker, job.payload.data)

        # Two, so that a request to cancel is still passed on while the attempts are being finished.
        workflows = Worker(
            client,
            task_queue=queue,
            identity=name,
            workflows=[AttemptWorkflow],
            sticky_queue_schedule_to_start_timeout=_STICKY_TIMEOUT,
        )
        attempts = Worker(
            client,
            task_queue=queue,
            identity=name,
            activities=[run_attempt],
            max_concurrent_activities=slots,
            max_heartbeat_throttle_interval=timedelta(seconds=HEARTBEAT),
            graceful_shutdown_timeout=timedelta(days=3650),
        )
        async with workflows, background_tasks(_abort_when_told(worker, signals)), attempts:
            where = f"{client.service_client.config.target_host}, namespace {client.namespace}"
            say(f"{name} is on the queue {queue} ({where}), with {slots} {'slot' if slots == 1 else 'slots'}")
            await signals.finish.wait()
            if count := len(worker.attempts):
                say(f"taking nothing more, and finishing {count} running; Ctrl-C or SIGTERM again ends that work")


async def _abort_when_told(worker: WorkerContext, signals: StopSignals) -> None:
    await signals.abort.wait()
    worker.say("ending what is running; Ctrl-C or SIGTERM again exits without reporting it")
    lost = failure("ELOST", f"the worker {worker.name} was told to stop at once", worker=worker.name)
    await asyncio.gather(*(attempt.abort(lost) for attempt in worker.attempts.values()))


def _require_unused(workspace: Workspace) -> None:
    """Raise if a daemon or a worker has the workspace. Agents find where to push by it, so it has room for one."""
    for name in (DAEMON_SOCKET, KEEPER_SOCKET):
        if connection := connect_socket(workspace, name):
            connection.close()
            remedy = "give the worker a directory of its own, such as another clone"
            raise FoxflowError("EALREADY", f"a daemon, a run or another worker is using {workspace.root}; {remedy}")


@asynccontextmanager
async def _open_worker(
    workspace: Workspace, client: Client, name: str, say: Callable[[str], None]
) -> AsyncIterator[WorkerContext]:
    async with claimed(workspace), EvaluatorPool() as pool:
        keeper = KeeperClient(workspace, restarts_daemon=False)
        await keeper.open()
        worker = WorkerContext(name, workspace, client, keeper, pool, say)
        async with (
            background_tasks(keeper.serve(lambda: None)),
            listening(workspace, DAEMON_SOCKET, PushServer(worker).serve),
        ):
            await worker.clear_leftovers()
            yield worker
        await keeper.leave(None)
        if directory := socket_directory(workspace):
            shutil.rmtree(directory)
