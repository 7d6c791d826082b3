"""Sending a worktree to a worker and back, as commits under `refs/foxflow/`, which no branch list shows."""

from typing import Literal

from foxflow.executors.process import Processes
from foxflow.executors.worktree import run_git_operation
from foxflow.model.concurrency import working_timeout
from foxflow.model.durations import format_duration
from foxflow.model.errors import FoxflowError
from foxflow.model.values import Json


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
