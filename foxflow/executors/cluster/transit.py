"""A worktree's way to a worker and back: commits under `refs/foxflow/` on the remote, which no branch list shows."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Literal, TypeVar

from foxflow.executors.process import Processes, ProcessSettings, release_attempt, stop_attempt
from foxflow.executors.unrecorded import Unrecorded
from foxflow.executors.work import Work
from foxflow.executors.worktrees.tasks import operate
from foxflow.model.durations import format_duration
from foxflow.model.errors import FoxflowError
from foxflow.model.values import Json

T = TypeVar("T")


def ref_for(attempt_id: str, way: Literal["out", "back"]) -> str:
    return f"refs/foxflow/{attempt_id}/{way}"


async def with_remote(processes: Processes, operation: Literal["push", "fetch", "forget"], **arguments: Json) -> None:
    run = processes.work.run
    remote, limit = run.config.cluster.remote, run.config.cluster.git_timeout
    try:
        async with asyncio.timeout(limit):
            await operate(processes, operation, repository=run.workspace.root, remote=remote, **arguments)
    except TimeoutError:
        message = f"the git remote {remote!r} took longer than the {format_duration(limit)} of cluster.git_timeout"
        raise FoxflowError("ETIMEOUT", message) from None


async def aside(work: Work, errand: Callable[[Processes], Awaitable[T]]) -> T:
    """Run processes that can start even though the attempt has been stopped.

    An errand that is lost with its keeper is run again, since paid work may depend on it.
    """
    while True:
        name, keeper = f"{work.attempt_id}x{os.urandom(4).hex()}", work.run.keeper.instance
        own = replace(work, ledger=Unrecorded(), attempt_id=name, keeper_instance=keeper, turns_taken=0)
        try:
            return await errand(Processes(own, ProcessSettings(cwd=work.run.workspace.root)))
        except FoxflowError as error:
            await stop_attempt(work.run, name)
            if error.code != "ELOST":
                raise
        finally:
            release_attempt(work.run, name)
