"""Sending the pure jobs that come at the same moment to one evaluator, since a round trip costs more than most do.

A batch assumes that its jobs are quick. Whatever it leaves undone is sent again by itself, under its own limits.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from itertools import chain, repeat
from typing import Any, NamedTuple

from foxflow.model.errors import FoxflowError
from foxflow.transforms.wire import EvaluatorJob

_MAX_JOBS = 64
_DEADLINE = 1.0
_FUNCTION = "foxflow.transforms.worker:run_quick_jobs"
_UNDONE = object()


class _Batch(NamedTuple):
    jobs: list[EvaluatorJob]
    followers: list[asyncio.Future[Any]]
    """The future of each job but the first."""


class Batcher:
    """Runs pure jobs, sending those that come in one turn of the loop as one job."""

    def __init__(self, run: Callable[[EvaluatorJob], Awaitable[Any]]) -> None:
        self._run = run
        self._open: _Batch | None = None

    async def run(self, job: EvaluatorJob) -> Any:
        batch = self._open
        if batch is None or len(batch.jobs) == _MAX_JOBS or job.memory != batch.jobs[0].memory:
            result = await self._lead(job)
        else:
            batch.jobs.append(job)
            batch.followers.append(asyncio.get_running_loop().create_future())
            result = await batch.followers[-1]
        return await self._run(job) if result is _UNDONE else result

    async def _lead(self, job: EvaluatorJob) -> Any:
        """Open a batch, wait one turn of the loop for other jobs to join it, and send them all."""
        batch = self._open = _Batch([job], [])
        results: list[Any] = []
        try:
            await asyncio.sleep(0)
            self._close(batch)
            if batch.followers:
                work = [(each.function, each.arguments) for each in batch.jobs]
                timeout = min(_DEADLINE, *(each.timeout for each in batch.jobs))
                with suppress(FoxflowError):  # the job that caused it will fail again by itself
                    results = await self._run(job._replace(function=_FUNCTION, arguments=(work,), timeout=timeout))
        finally:
            self._close(batch)
            for follower, result in zip(batch.followers, chain(results[1:], repeat(_UNDONE)), strict=False):
                if not follower.cancelled():
                    follower.set_result(result)
        return results[0] if results else _UNDONE

    def _close(self, batch: _Batch) -> None:
        if self._open is batch:
            self._open = None
