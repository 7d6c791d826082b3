"""Making an instance's worktree, and committing it. Each is an attempt, so a crash never does either twice."""

import json
import re

from foxflow.executors.command import as_argv, run_command
from foxflow.executors.keeper.launch import module_command
from foxflow.executors.process import Processes, ProcessSettings
from foxflow.executors.work import Work
from foxflow.model.errors import FoxflowError
from foxflow.model.policy import Worktree
from foxflow.model.values import Json, Object

_LONGEST_NAME = 60
_FOR_COMMIT = ("path", "branch", "top", "base", "copied")


async def open_worktree(
    settings: Worktree, usual_base: str, resumed: str | None, work: Work, *, is_rerun: bool
) -> Object:
    """`resumed` is an earlier run's commit to go on from. That run keeps its branch, so a rerun needs another."""
    name = re.sub(r"[^A-Za-z0-9_]+", "-", work.address).strip("-")[-_LONGEST_NAME:].lstrip("-") or "node"
    processes = Processes(work, ProcessSettings())
    worktree = await _operate(
        processes,
        "open",
        source=work.root,
        shelf=work.run.workspace.path("worktrees", work.run.run_id),
        name=name,
        unique=f"{name}-{work.attempt_id.rpartition('-')[2]}",
        base=settings.base or usual_base,
        branch=settings.branch,
        copy=settings.copy,
        resumed=resumed,
        is_rerun=is_rerun,
    )
    if settings.setup:
        processes.cwd = processes.env["PWD"] = worktree["path"]
        finished = await run_command(processes, as_argv(settings.setup), "")
        if finished.exit.code != 0:
            error = finished.error("the worktree's setup")
            raise FoxflowError(error.code, error.message, error.details | _whereabouts(worktree))
    return worktree


async def commit_worktree(worktree: Object, flow_name: str, work: Work) -> Object:
    processes = Processes(work, ProcessSettings(cwd=work.run.workspace.root))
    message = f"{flow_name}: {work.address}\n\nFoxflow-Run: {work.run.run_id}"
    try:
        return await _operate(processes, "commit", **{key: worktree[key] for key in _FOR_COMMIT}, message=message)
    except FoxflowError as error:
        message = f"could not commit the work in {worktree['path']}: {error.message}"
        raise FoxflowError(error.code, message, _whereabouts(worktree)) from None


def _whereabouts(worktree: Object) -> Object:
    return {"path": worktree["path"], "branch": worktree["branch"]}


async def _operate(processes: Processes, operation: str, **arguments: Json) -> Object:
    finished = await run_command(
        processes, module_command("foxflow.executors.worktrees", operation), json.dumps(arguments)
    )
    if finished.exit.code != 0:
        raise finished.error("git")
    reply = processes.work.run.config.limits.admit(json.loads(finished.output("stdout")), "the worktree")
    if "error" in reply:
        raise FoxflowError.of(reply["error"])
    result: Object = reply["result"]
    return result
