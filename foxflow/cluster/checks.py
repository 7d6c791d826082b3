"""What has to hold before a run that has remote nodes starts."""

import asyncio
import os
from collections.abc import Iterator

from foxflow.engine.plan import Graph, Plan, Step
from foxflow.executors.kind import PlanContext
from foxflow.git.command import commit_of
from foxflow.git.repository import is_on_a_ref, remote_names, top_of, uncommitted_paths
from foxflow.model.config import FILE_NAME
from foxflow.model.errors import FoxflowError
from foxflow.model.extras import require_extra
from foxflow.model.language import has_template
from foxflow.model.policy import WorktreeSettings

_MOST_NAMED = 5


async def check_remote_nodes(plan: Plan, context: PlanContext, flow_file: str | None) -> None:
    """Raise unless Temporal answers, and workers can get the code that a plan's remote nodes need."""
    remote = [
        each for each in _remote_steps(plan) if not (each[0].traits.converses and context.is_mocked(each[0].label))
    ]
    if not remote:
        return
    require_extra("cluster", "`runs_on`")
    if plan.config.cluster.remote:
        bases = {each.base for _, each in remote if each and each.base and not has_template(each.base)}
        targets = {step.settings["into"] for step in plan.steps() if step.traits.lands}
        bases -= bases if any(map(has_template, targets)) else targets  # a target is local, and goes with each attempt
        await asyncio.to_thread(_require_committed, context, flow_file)
        await asyncio.to_thread(_require_pushed, context, ["HEAD", *sorted(bases)])
    elif step := next((step for step, worktree in remote if worktree), None):
        remedy = f'put `remote = "origin"` under [cluster] in {FILE_NAME}'
        raise FoxflowError("ESTATE", f"node {step.label!r} has a worktree, which needs git to reach a worker; {remedy}")
    from foxflow.cluster.connection import connect

    await connect(context.env)


def _remote_steps(plan: Plan) -> Iterator[tuple[Step, WorktreeSettings | None]]:
    """Yield each node that has `runs_on`, with the settings of the worktree that it works in."""
    places: list[tuple[Graph, WorktreeSettings | None]] = [(plan.graph, None)]
    for graph, around in places:
        for step in graph.steps:
            worktree = step.policy.worktree or around
            if step.policy.runs_on:
                yield step, worktree
            elif step.subflow is not None and (place := (plan.subflows[step.subflow], worktree)) not in places:
                places.append(place)


def _require_committed(context: PlanContext, flow_file: str | None) -> None:
    """Raise if there are uncommitted changes. The flow's file and the settings travel with each attempt."""
    top = top_of(context.root, context.env)
    travelling = {
        os.path.relpath(os.path.realpath(each), top)
        for each in (flow_file, os.path.join(context.root, FILE_NAME))
        if each
    }
    if changed := [path for path in uncommitted_paths(top, context.env) if path not in travelling]:
        more = f" and {len(changed) - _MOST_NAMED:,} more" if len(changed) > _MOST_NAMED else ""
        message = f"workers would not see the uncommitted changes to {', '.join(changed[:_MOST_NAMED])}{more}"
        raise FoxflowError("ESTATE", f"{message}; commit and push them, or have git ignore them")


def _require_pushed(context: PlanContext, revisions: list[str]) -> None:
    root, remote = context.root, str(context.config.cluster.remote)
    if remote not in remote_names(root, context.env):
        raise FoxflowError("ENOTFOUND", f"{FILE_NAME} names the git remote {remote!r}, and there is none of that name")
    for revision in revisions:
        commit = commit_of(root, revision, context.env)
        if not is_on_a_ref(root, commit, context.env, f"refs/remotes/{remote}"):
            message = (
                f"workers cannot get {revision} ({commit[:10]}), which is on no branch of {remote!r}; push it first"
            )
            raise FoxflowError("ESTATE", message)
