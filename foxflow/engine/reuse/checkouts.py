"""Which reused worktrees have to get a checkout after all, because a node that works is given their paths."""

from dataclasses import asdict

from foxflow.engine.scheduler.files import keeps_checkout
from foxflow.engine.scheduler.state import Instance, Run
from foxflow.engine.template_context import template_context
from foxflow.engine.worktree_names import mentioned, path_name
from foxflow.executors.context import RunContext
from foxflow.executors.registry import KINDS
from foxflow.model.values import Json
from foxflow.transforms.evaluator import render_settings


async def needed_checkouts(instance: Instance, context: RunContext) -> list[str]:
    """Return the addresses of the worktrees without a checkout whose paths are in an instance's data or settings."""
    step, scope = instance.step, instance.scope
    if not (scope.run.worktrees and (step.uses_files or step.traits.asks)):
        return []
    reads = (path for key in step.settings for path in step.reads.get(key, ()))
    names = template_context(reads, scope, instance, instance.data, context.env)
    if not _missing_among(scope.run, [instance.data, names]):
        return []
    settings = await render_settings(context.evaluator, *KINDS[step.kind].read(step.settings), names)
    return _missing_among(scope.run, [instance.data, asdict(settings)])


def _missing_among(run: Run, value: Json) -> list[str]:
    named = mentioned(value)
    owners = (owner for owner in (run.worktrees if named else ()) if run.instances.get(owner.address) is owner)
    return [
        owner.address
        for owner in owners
        if (worktree := owner.worktree) and worktree.committed and not worktree.has_checkout
        if path_name(worktree) in named and keeps_checkout(owner)
    ]
