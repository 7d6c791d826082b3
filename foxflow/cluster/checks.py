"""What has to hold before a run that has remote nodes starts."""

import asyncio
import os
from collections.abc import Iterator

from foxflow.engine.plan import Graph, Plan, Step
from foxflow.executors.kind import PlanContext
from foxflow.git.command import commit_of, git
from foxflow.model.config import FILE_NAME
from foxflow.model.errors import FoxflowError
from foxflow.model.extras import require_extra
from foxflow.model.language import has_template
from foxflow.model.policy import WorktreeSettings

_MOST_NAMED = 5


async def ensure_ready(plan: Plan, context: PlanContext, flow_file: str | None) -> None:
    remote = [
        each for each in _remote_steps(plan) if not (each[0].traits.converses and context.is_mocked(each[0].label))
    ]
    if not remote:
        return
    require_extra("cluster", "`runs_on`")
    if plan.config.cluster.remote:
        bases = {each.base for _, each in remote if each and each.base and not has_template(each.base)}
        await asyncio.to_thread(_ensure_committed, context, flow_file)
        await asyncio.to_thread(_ensure_pushed, context, ["HEAD", *sorted(bases)])
    elif step := next((step for step, worktree in remote if worktree), None):
        remedy = f'put `remote = "origin"` under [cluster] in {FILE_NAME}'
        raise FoxflowError("ESTATE", f"node {step.label!r} has a worktree, which needs git to reach a worker; {remedy}")
    from foxflow.cluster.connection import connect

    await connect(context.env)


def _remote_steps(plan: Plan) -> Iterator[tuple[Step, WorktreeSettings | None]]:
    """Each with the worktree that it works in."""
    places: list[tuple[Graph, WorktreeSettings | None]] = [(plan.graph, None)]
    for graph, around in places:
        for step in graph.steps:
            worktree = step.policy.worktree or around
            if step.policy.runs_on:
                yield step, worktree
            elif step.subflow is not None and (place := (plan.subflows[step.subflow], worktree)) not in places:
                places.append(place)


def _ensure_committed(context: PlanContext, flow_file: str | None) -> None:
    """The flow's file and the settings travel with each attempt, so they need not be."""
    top = git(str(context.workspace), "rev-parse", "--show-toplevel", env=context.env)
    status = git(top, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", env=context.env)
    travelling = {
        os.path.relpath(os.path.realpath(each), top) for each in (flow_file, context.workspace / FILE_NAME) if each
    }
    if changed := [line[3:] for line in status.split("\0")[:-1] if line[3:] not in travelling]:
        more = f" and {len(changed) - _MOST_NAMED:,} more" if len(changed) > _MOST_NAMED else ""
        message = f"workers would not see the uncommitted changes to {', '.join(changed[:_MOST_NAMED])}{more}"
        raise FoxflowError("ESTATE", f"{message}; commit and push them, or have git ignore them")


def _ensure_pushed(context: PlanContext, revisions: list[str]) -> None:
    root, remote = str(context.workspace), str(context.config.cluster.remote)
    if remote not in git(root, "remote", env=context.env).splitlines():
        raise FoxflowError("ENOTFOUND", f"{FILE_NAME} names the git remote {remote!r}, and there is none of that name")
    for revision in revisions:
        commit = commit_of(root, revision, context.env)
        if not git(root, "for-each-ref", "--count=1", "--contains", commit, f"refs/remotes/{remote}", env=context.env):
            message = (
                f"workers cannot get {revision} ({commit[:10]}), which is on no branch of {remote!r}; push it first"
            )
            raise FoxflowError("ESTATE", message)
