"""Being told to stop: the first time after its attempts, the second time with them, and the third time at once."""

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

from foxflow.client.blocking import connect as dial
from foxflow.client.lock import locked
from foxflow.cluster.connection import connect
from foxflow.cluster.worker.activity import HEARTBEAT, carry_out
from foxflow.cluster.worker.context import WorkerContext
from foxflow.cluster.worker.push_server import PushServer
from foxflow.cluster.workflow import ATTEMPT, AttemptWorkflow
from foxflow.keeper import SOCKET as KEEPER_SOCKET
from foxflow.keeper.client import KeeperClient
from foxflow.model.concurrency import background_tasks
from foxflow.model.errors import FoxflowError, failure
from foxflow.model.workspace import Workspace
from foxflow.protocol import SOCKET as DAEMON_SOCKET
from foxflow.transforms.pool import EvaluatorPool

_TO_STOP = (signal.SIGINT, signal.SIGTERM)


class Signals:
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
        """What is left to do needs Temporal and the git remote, and either may be out of reach."""
        self.abort.set()
        for number in _TO_STOP:
            self._loop.remove_signal_handler(number)
            signal.signal(number, signal.SIG_DFL)


_STICKINESS = timedelta(seconds=2)
"""How long a workflow's next task waits for the worker that had its last, which may be dead."""


async def serve(workspace: Workspace, queue: str, slots: int, name: str | None, say: Callable[[str], None]) -> None:
    _ensure_vacant(workspace)
    client, name = await connect(os.environ), name or f"{socket.gethostname()}:{os.path.basename(workspace.root)}"
    signals = Signals()
    async with _occupying(workspace, client, name, say) as station:

        @activity.defn(name=ATTEMPT)
        async def attempt(job: RawValue) -> None:
            await carry_out(station, job.payload.data)

        # Two, so that a request to cancel is still passed on while the attempts are being finished.
        workflows = Worker(
            client,
            task_queue=queue,
            identity=name,
            workflows=[AttemptWorkflow],
            sticky_queue_schedule_to_start_timeout=_STICKINESS,
        )
        attempts = Worker(
            client,
            task_queue=queue,
            identity=name,
            activities=[attempt],
            max_concurrent_activities=slots,
            max_heartbeat_throttle_interval=timedelta(seconds=HEARTBEAT),
            graceful_shutdown_timeout=timedelta(days=3650),
        )
        async with workflows, background_tasks(_abort_when_told(station, signals)), attempts:
            where = f"{client.service_client.config.target_host}, namespace {client.namespace}"
            say(f"{name} is on the queue {queue} ({where}), with {slots} {'slot' if slots == 1 else 'slots'}")
            await signals.finish.wait()
            if count := len(station.duties):
                say(f"taking nothing more, and finishing {count} running; Ctrl-C or SIGTERM again ends that work")


async def _abort_when_told(station: WorkerContext, signals: Signals) -> None:
    await signals.abort.wait()
    station.say("ending what is running; Ctrl-C or SIGTERM again exits without reporting it")
    lost = failure("ELOST", f"the worker {station.name} was told to stop at once", worker=station.name)
    await asyncio.gather(*(duty.abort(lost) for duty in station.duties.values()))


def _ensure_vacant(workspace: Workspace) -> None:
    """Agents find where to push by their workspace, so it has room for one daemon or one worker."""
    for name in (DAEMON_SOCKET, KEEPER_SOCKET):
        if connection := dial(workspace, name):
            connection.close()
            remedy = "give the worker a directory of its own, such as another clone"
            raise FoxflowError("EALREADY", f"a daemon, a run or another worker is using {workspace.root}; {remedy}")


@asynccontextmanager
async def _occupying(
    workspace: Workspace, client: Client, name: str, say: Callable[[str], None]
) -> AsyncIterator[WorkerContext]:
    workspace.create()
    async with locked(workspace), EvaluatorPool() as pool:
        keeper = KeeperClient(workspace, revives=False)
        await keeper.open()
        directory, station = (
            workspace.make_socket_directory(),
            WorkerContext(name, workspace, client, keeper, pool, say),
        )
        async with background_tasks(keeper.serve(lambda: None)), PushServer(station).listening(directory):
            await station.clear_leftovers()
            yield station
        await keeper.leave(None)
        shutil.rmtree(directory)
