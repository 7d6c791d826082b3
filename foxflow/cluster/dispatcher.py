"""A run's remote attempts: sending each once, following it to its end, and calling it back."""

import asyncio
from collections import defaultdict
from typing import TYPE_CHECKING

from foxflow.engine.runtime.attempt_log import JournalAttemptLog
from foxflow.engine.scheduler.state import Attempt
from foxflow.executors.context import AttemptContext, RunContext
from foxflow.model.extras import require_extra
from foxflow.model.values import Json

if TYPE_CHECKING:
    from temporalio.client import Client


class Dispatcher:
    def __init__(self, run: RunContext) -> None:
        self._run = run
        self._clients: dict[frozenset[tuple[str, str]], Client] = {}
        """By environment, which is replaced if the run is resumed after a reboot."""
        self._recalls = defaultdict[str, asyncio.Event](asyncio.Event)
        self._committing = asyncio.Lock()

    async def perform(self, attempt_log: JournalAttemptLog, context: AttemptContext) -> Json:
        """After a crash this is called again, and finds the attempt where it has got to."""
        require_extra("cluster", "`runs_on`")
        from foxflow.cluster.connection import connect
        from foxflow.cluster.remote_attempt import RemoteAttempt
        from foxflow.cluster.transfer import JobTransfer

        if (key := frozenset(self._run.env.items())) not in self._clients:
            self._clients[key] = await connect(self._run.env, lazily=True)
        attempt = attempt_log.attempt
        follower = RemoteAttempt(attempt, context, self._clients[key], self._recalls[attempt.id], attempt_log.record)
        try:
            async with JobTransfer(attempt, context, self._committing) as loan:
                if not attempt.sent:
                    await follower.send(await loan.job())
                return await loan.settle(await follower.follow())
        finally:
            del self._recalls[attempt.id]

    def recall(self, attempt: Attempt) -> None:
        """Have a remote attempt's processes ended."""
        if attempt.is_remote:
            self._recalls[attempt.id].set()
