"""Sending a worktree to a worker and back, as commits under `refs/foxflow/`, which no branch list shows."""

import os
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Literal, TypeVar

from foxflow.executors.context import AttemptContext, NullAttemptLog
from foxflow.executors.process import Processes, ProcessSettings, release_attempt, stop_attempt
from foxflow.executors.worktree import run_git_operation
from foxflow.model.attempt import AttemptId
from foxflow.model.concurrency import working_timeout
from foxflow.model.durations import format_duration
from foxflow.model.errors import FoxflowError
from foxflow.model.values import Json

T = TypeVar("T")


def ref_for(attempt_id: str, way: Literal["out", "back"]) -> str:
    return f"refs/foxflow/{attempt_id}/{way}"


async def run_remote_operation(
    processes: Processes, operation: Literal["push", "fetch", "delete_refs"], **arguments: Json
) -> None:
    run_context = processes.context.run
    remote, limit = run_context.config.cluster.remote, run_context.config.cluster.git_timeout
    try:
        async with working_timeout(limit):
            await run_git_operation(
                processes, operation, repository=run_context.workspace.root, remote=remote, **arguments
            )
    except TimeoutError:
        message = f"the git remote {remote!r} took longer than the {format_duration(limit)} of cluster.git_timeout"
        raise FoxflowError("ETIMEOUT", message) from None


async def run_detached(context: AttemptContext, operation: Callable[[Processes], Awaitable[T]]) -> T:
    """Run processes that can start even though the attempt has been stopped.

    An operation that is lost with its keeper is run again, since paid work may depend on it.
    """
    while True:
        name, keeper = AttemptId(f"{context.attempt_id}x{os.urandom(4).hex()}"), context.run.keeper.instance
        own = replace(context, log=NullAttemptLog(), attempt_id=name, keeper_instance=keeper, turns_taken=0)
        try:
            return await operation(Processes(own, ProcessSettings(cwd=context.run.workspace.root)))
        except FoxflowError as error:
            await stop_attempt(context.run, name)
            if error.code != "ELOST":
                raise
        finally:
            release_attempt(context.run, name)
