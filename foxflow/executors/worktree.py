"""Making an instance's worktree, and committing it. Each is an attempt, so a crash never does either twice."""

import json
import re

from foxflow.executors.command import as_argv, run_command
from foxflow.executors.context import AttemptContext
from foxflow.executors.process import Processes, ProcessSettings
from foxflow.keeper.launch import module_command
from foxflow.model.errors import FoxflowError
from foxflow.model.policy import WorktreeSettings
from foxflow.model.values import Json, Object
from foxflow.model.worktree import Worktree, WorktreeCommit

_LONGEST_NAME = 60


async def open_worktree(
    settings: WorktreeSettings, default_base: str, resumed: str | None, context: AttemptContext, *, is_rerun: bool
) -> Worktree:
    """Make and set up a node's worktree, perhaps from an earlier run's commit. A rerun may need another branch name."""
    processes, base = Processes(context, ProcessSettings()), settings.base or default_base
    worktree = await make_worktree(
        processes, settings, base, owner=context.run.run_id, resumed=resumed, is_rerun=is_rerun
    )
    if not context.policy.runs_on:  # else the worker sets up its own
        await run_setup(processes, settings, worktree)
    return worktree


async def commit_worktree(worktree: Worktree, flow_name: str, context: AttemptContext) -> WorktreeCommit:
    """Commit a node's worktree. An error says where the work is."""
    processes = Processes(context, ProcessSettings(cwd=context.run.workspace.root))
    try:
        return await commit_all(processes, worktree, commit_message(flow_name, context))
    except FoxflowError as error:
        message = f"could not commit the work in {worktree['path']}: {error.message}"
        raise FoxflowError(error.code, message, _location(worktree)) from None


async def make_worktree(
    processes: Processes,
    settings: WorktreeSettings,
    base: str,
    *,
    owner: str,
    is_rerun: bool,
    resumed: str | None = None,
) -> Worktree:
    """Make a worktree in the folder of `owner`, which is a run's id, or on a worker an attempt's."""
    context, short = processes.context, owner[-8:].lower()
    name = re.sub(r"[^A-Za-z0-9_]+", "-", context.address).strip("-")[-_LONGEST_NAME:].lstrip("-") or "node"
    worktree: Worktree = await run_git_operation(
        processes,
        "open",
        source=context.root,
        directory=context.run.workspace.path("worktrees", owner),
        name=name,
        fallback_name=f"{name}-{context.attempt_id.rpartition('-')[2]}",
        base=base,
        branch=settings.branch,
        copy=settings.copy,
        resumed=resumed,
        branch_prefix=f"foxflow/{short}/",
        branch_suffix=f"-{short}" if is_rerun else None,
    )
    return worktree


async def run_setup(processes: Processes, settings: WorktreeSettings, worktree: Worktree) -> None:
    """Run a worktree's `setup` command, if it has one."""
    if settings.setup:
        processes.cwd = processes.env["PWD"] = worktree["path"]
        finished = await run_command(processes, as_argv(settings.setup), "")
        if finished.exit.code != 0:
            error = finished.error("the worktree's setup")
            raise FoxflowError(error.code, error.message, error.details | _location(worktree))


async def commit_all(processes: Processes, worktree: Worktree, message: str) -> WorktreeCommit:
    """Commit everything in a worktree."""
    arguments = {key: value for key, value in worktree.items() if key != "resumed"}
    commit: WorktreeCommit = await run_git_operation(processes, "commit", **arguments, message=message)
    return commit


def commit_message(flow_name: str, context: AttemptContext) -> str:
    return f"{flow_name}: {context.address}\n\nFoxflow-Run: {context.run.run_id}"


async def run_git_operation(processes: Processes, operation: str, **arguments: Json) -> Json:
    """Run an operation of `python -m foxflow.git` under the keeper, and return its result."""
    finished = await run_command(processes, module_command("foxflow.git", operation), json.dumps(arguments))
    if finished.exit.code != 0:
        raise finished.error("git")
    reply = processes.context.run.config.limits.check(await finished.read("stdout", json.loads), "the worktree")
    if "error" in reply:
        raise FoxflowError.of(reply["error"])
    return reply["result"]


def _location(worktree: Worktree) -> Object:
    return {"path": worktree["path"], "branch": worktree["branch"]}
