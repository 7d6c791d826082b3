"""The daemon's side of the cluster: sending each remote attempt once, following it to its end, and canceling it.

Temporal's library is imported only for a run that has a remote node.
"""

import asyncio
import logging
from collections import defaultdict
from typing import TYPE_CHECKING

from foxflow.cluster.checks import check_remote_nodes
from foxflow.engine.plan import Plan
from foxflow.engine.runtime.attempt_log import JournalAttemptLog
from foxflow.engine.scheduler.state import Attempt
from foxflow.executors.context import AttemptContext, RunContext
from foxflow.executors.kind import PlanContext
from foxflow.model.errors import FoxflowError
from foxflow.model.extras import require_extra
from foxflow.model.values import Json

if TYPE_CHECKING:
    from temporalio.client import Client

log = logging.getLogger(__name__)


class TemporalCluster:
    """The engine's `Cluster`: workers that are reached through Temporal."""

    async def check(self, plan: Plan, context: PlanContext, flow_file: str | None) -> None:
        await check_remote_nodes(plan, context, flow_file)

    def dispatcher(self, run_context: RunContext) -> "TemporalDispatcher":
        return TemporalDispatcher(run_context)


class TemporalDispatcher:
    """The engine's `Dispatcher`, for one run."""

    def __init__(self, run_context: RunContext) -> None:
        self._env = run_context.env
        self._clients: dict[frozenset[tuple[str, str]], Client] = {}
        """By environment, which is replaced if the run is resumed after a reboot."""
        self._canceled = defaultdict[str, asyncio.Event](asyncio.Event)
        self._committing = asyncio.Lock()

    async def execute(self, log: JournalAttemptLog, context: AttemptContext) -> Json:
        client, attempt = await self._client(), log.attempt
        from foxflow.cluster.remote_attempt import RemoteAttempt
        from foxflow.cluster.transfer import JobTransfer

        remote = RemoteAttempt(attempt, context, client, self._canceled[attempt.id], log.record)
        try:
            async with JobTransfer(attempt, context, self._committing) as transfer:
                if not attempt.sent:
                    await remote.send(await transfer.job())
                return await transfer.take_back(await remote.follow())
        finally:
            del self._canceled[attempt.id]

    def cancel(self, attempt: Attempt) -> None:
        if attempt.is_remote:
            self._canceled[attempt.id].set()

    async def terminate(self, attempt: Attempt) -> None:
        try:
            client = await self._client()
            from foxflow.cluster.channel import Channel

            await Channel(client, attempt.id, _give_up).terminate()
        except FoxflowError as error:
            if error.code != "ELOST":  # which says that it has ended
                log.warning("the attempt %s may go on at its worker: %s", attempt.id, error)

    async def _client(self) -> "Client":
        require_extra("cluster", "`runs_on`")
        from foxflow.cluster.connection import connect

        if (key := frozenset(self._env.items())) not in self._clients:
            self._clients[key] = await connect(self._env, lazily=True)
        return self._clients[key]


def _give_up(outage: str) -> None:
    raise FoxflowError("EIO", outage)
