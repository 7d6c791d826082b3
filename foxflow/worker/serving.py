"""A worker's life: take the directory, join the queue, and leave once what it has is finished."""

import asyncio
import os
import shutil
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from datetime import timedelta

from temporalio import activity
from temporalio.client import Client
from temporalio.common import RawValue
from temporalio.worker import Worker

from foxflow.daemon import SOCKET as DAEMON_SOCKET
from foxflow.daemon.client import connect as dial
from foxflow.daemon.lock import locked
from foxflow.executors.cluster.connection import connect
from foxflow.executors.cluster.workflow import ATTEMPT, AttemptWorkflow
from foxflow.executors.keeper import SOCKET as KEEPER_SOCKET
from foxflow.executors.keeper.link import KeeperLink
from foxflow.model.errors import FoxflowError, failure
from foxflow.model.tasks import beside
from foxflow.model.workspace import Workspace
from foxflow.transforms.pool import EvaluatorPool
from foxflow.worker.activity import HEARTBEAT, carry_out
from foxflow.worker.desk import Desk
from foxflow.worker.signals import Signals
from foxflow.worker.station import Station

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
        async with workflows, beside(_abort_when_told(station, signals)), attempts:
            where = f"{client.service_client.config.target_host}, namespace {client.namespace}"
            say(f"{name} is on the queue {queue} ({where}), with {slots} {'slot' if slots == 1 else 'slots'}")
            await signals.finish.wait()
            if count := len(station.duties):
                say(f"taking nothing more, and finishing {count} running; Ctrl-C or SIGTERM again ends that work")


async def _abort_when_told(station: Station, signals: Signals) -> None:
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
) -> AsyncIterator[Station]:
    workspace.create()
    async with locked(workspace), EvaluatorPool() as pool:
        keeper = KeeperLink(workspace, revives=False)
        await keeper.open()
        directory, station = workspace.make_socket_directory(), Station(name, workspace, client, keeper, pool, say)
        async with beside(keeper.serve(lambda: None)), Desk(station).listening(directory):
            await station.clear_leftovers()
            yield station
        await keeper.leave(None)
        shutil.rmtree(directory)
