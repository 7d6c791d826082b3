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
    processes, base = Processes(work, ProcessSettings()), settings.base or usual_base
    worktree = await make_worktree(processes, settings, base, shelf=work.run.run_id, resumed=resumed, is_rerun=is_rerun)
    if not work.policy.runs_on:  # else the worker sets up its own
        await set_up(processes, settings, worktree)
    return worktree


async def commit_worktree(worktree: Object, flow_name: str, work: Work) -> Object:
    processes = Processes(work, ProcessSettings(cwd=work.run.workspace.root))
    try:
        return await commit_all(processes, worktree, commit_message(flow_name, work))
    except FoxflowError as error:
        message = f"could not commit the work in {worktree['path']}: {error.message}"
        raise FoxflowError(error.code, message, _whereabouts(worktree)) from None


async def make_worktree(
    processes: Processes, settings: Worktree, base: str, *, shelf: str, is_rerun: bool, resumed: str | None = None
) -> Object:
    work = processes.work
    name = re.sub(r"[^A-Za-z0-9_]+", "-", work.address).strip("-")[-_LONGEST_NAME:].lstrip("-") or "node"
    return await operate(
        processes,
        "open",
        source=work.root,
        shelf=work.run.workspace.path("worktrees", shelf),
        name=name,
        unique=f"{name}-{work.attempt_id.rpartition('-')[2]}",
        base=base,
        branch=settings.branch,
        copy=settings.copy,
        resumed=resumed,
        is_rerun=is_rerun,
    )


async def set_up(processes: Processes, settings: Worktree, worktree: Object) -> None:
    if settings.setup:
        processes.cwd = processes.env["PWD"] = worktree["path"]
        finished = await run_command(processes, as_argv(settings.setup), "")
        if finished.exit.code != 0:
            error = finished.error("the worktree's setup")
            raise FoxflowError(error.code, error.message, error.details | _whereabouts(worktree))


async def commit_all(processes: Processes, worktree: Object, message: str) -> Object:
    return await operate(processes, "commit", **{key: worktree[key] for key in _FOR_COMMIT}, message=message)


def commit_message(flow_name: str, work: Work) -> str:
    return f"{flow_name}: {work.address}\n\nFoxflow-Run: {work.run.run_id}"


async def operate(processes: Processes, operation: str, **arguments: Json) -> Object:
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


def _whereabouts(worktree: Object) -> Object:
    return {"path": worktree["path"], "branch": worktree["branch"]}
