"""What all of a worker's attempts share."""

import os
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from temporalio.client import Client

from foxflow.executors.process import remove_recordings, remove_scratch
from foxflow.keeper.client import KeeperClient
from foxflow.model.attempt import AttemptId, run_id_of
from foxflow.model.config import Limits
from foxflow.model.workspace import Workspace
from foxflow.transforms.pool import EvaluatorPool

if TYPE_CHECKING:
    from foxflow.cluster.worker.attempt import WorkerAttempt

_COMPLAINT_PAUSE = 60.0


@dataclass
class WorkerContext:
    name: str
    workspace: Workspace
    client: Client
    keeper: KeeperClient
    pool: EvaluatorPool
    say: Callable[[str], None]
    duties: dict[str, "WorkerAttempt"] = field(default_factory=dict)
    """By attempt id."""
    _holders: Counter[str] = field(default_factory=Counter)
    _next_complaint: float = 0.0

    def complain(self, outage: str) -> None:
        """Every attempt meets the same outage, and again each time that it tries."""
        if (now := time.monotonic()) >= self._next_complaint:
            self._next_complaint = now + _COMPLAINT_PAUSE
            self.say(f"{outage}; trying again")

    @asynccontextmanager
    async def holding(self, run_id: str) -> AsyncIterator[None]:
        """A run has its group in the keeper, and its recordings, for as long as any attempt of it is here."""
        self._holders[run_id] += 1
        try:
            await self.keeper.hold(run_id, None)
            yield
        finally:
            self._holders[run_id] -= 1
            if not self._holders[run_id]:
                del self._holders[run_id]
                self.keeper.drop(run_id)
                remove_recordings(self.workspace, [run_id])

    async def clear_leftovers(self) -> None:
        """End what is still running from a worker that died together with its keeper."""
        os.makedirs(scratch := self.workspace.path("attempts"), exist_ok=True)
        for attempt_id in map(AttemptId, os.listdir(scratch)):
            async with self.holding(run_id := run_id_of(attempt_id)):
                await self.keeper.call_with_retry("stop", group=run_id, attempt=attempt_id, grace=Limits.kill_grace)
            remove_scratch(self.workspace, attempt_id)
