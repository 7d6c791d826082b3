"""What a fork would reuse. The real scheduler is run in memory, as far as it gets without doing any work."""

import itertools
import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NoReturn

from ulid import ULID

from foxflow.engine.addresses import subtree_matcher
from foxflow.engine.plan import Plan
from foxflow.engine.reuse.resolver import ResultResolver
from foxflow.engine.runtime.commands import CommandExecutor
from foxflow.engine.runtime.open_runs import OpenRuns
from foxflow.engine.runtime.remote import Cluster
from foxflow.engine.runtime.worktrees import WorktreeRunner
from foxflow.engine.scheduler.commands import (
    Command,
    CommitWorktree,
    Execute,
    Finish,
    Interrupt,
    NoteFiles,
    OpenWorktree,
    Timeout,
    Timer,
)
from foxflow.engine.scheduler.core import Scheduler
from foxflow.engine.scheduler.state import Attempt, Instance, Layer, NodeState, Phase, Run
from foxflow.model.budget import WorkspaceBudget
from foxflow.model.errors import FoxflowError
from foxflow.model.events import ResultSource, RunStarted
from foxflow.model.outcome import Err, Ok, Outcome
from foxflow.model.values import Json
from foxflow.protocol.runs import DryRunAction, DryRunNode

_PAST_ANY_DELAY = 1e9
_MOST_ITEMS = 20
_KEPT = "it is named by --keep"
_UNCHANGED = "nothing that it depends on changed"


async def dry_run(
    plan: Plan, inputs: Json, env: Mapping[str, str], runs: OpenRuns, cluster: Cluster
) -> list[DryRunNode]:
    """Return what a run of this plan would do with each node, and why."""
    plan = replace(plan, max_parallel=sys.maxsize, budget=None, hooks=None)  # work left undone never frees its slot
    plan = replace(plan, config=replace(plan.config, budget=WorkspaceBudget()))
    run, clock = Run(str(ULID()), plan), itertools.count(_PAST_ANY_DELAY, _PAST_ANY_DELAY)
    context = runs.run_context(run, inputs, env)
    scheduler = Scheduler(run)
    pending = list(scheduler.record([RunStarted(inputs, keeper=None)], next(clock)).issued)
    resolver = runs.resolver(run, context, lambda event: pending.extend(scheduler.record([event], next(clock)).issued))
    worktrees = runs.worktree_runner(run, context, resolver)
    executor = CommandExecutor(context, _no_attempt_log, resolver, worktrees, cluster.dispatcher(context))
    while pending:
        command = pending.pop()
        if outcome := await _simulate(command, executor, worktrees):
            pending += scheduler.resolve(command, outcome, next(clock)).issued
    return [await _row(instance, resolver) for node in run.root.nodes.values() for instance in _shown(node)]


def _no_attempt_log(attempt: Attempt) -> NoReturn:
    raise AssertionError("a dry run executes no attempt")


async def _simulate(command: Command, executor: CommandExecutor, worktrees: WorktreeRunner) -> Outcome[Any] | None:
    """Return a command's outcome, or None if it would have an effect. A worktree gets no checkout and no branch."""
    match command:
        case Timer(subject=Instance()):
            return Ok(None)
        case Execute() | Timer() | Timeout() | Finish() | Interrupt() | NoteFiles():
            return None
        case OpenWorktree(subject=attempt):
            try:
                return None if attempt.checks_out else command.ok(await worktrees.plan(attempt.instance, is_dry=True))
            except FoxflowError as error:
                return Err(error.failure)
        case CommitWorktree(subject=attempt):
            return command.ok(await worktrees.without_checkout(attempt.instance))
    return await executor.execute(command)


def _shown(instance: Instance) -> Iterator[Instance]:
    """Yield an instance and, where some of it would run and some would not, what is inside it."""
    yield instance
    actions = {_action(child) for child in instance.children}
    if "run" in actions and (len(actions) > 1 or _count_reused(instance)):
        children = instance.children
        if instance.layer is Layer.ITEMS:
            children = [item for item in children if _action(item) == "run"][:_MOST_ITEMS]
        yield from itertools.chain.from_iterable(map(_shown, children))


def _action(instance: Instance) -> DryRunAction:
    if instance.reuse.source:
        return _explain_source(instance, instance.reuse.source)[0]
    if instance.state is NodeState.SKIPPED:
        return "skip"
    return "reuse" if instance.state is NodeState.COMPLETED else "run"


def _explain_source(instance: Instance, source: ResultSource) -> tuple[DryRunAction, str]:
    if source["by"] == "set":
        return "set", "it is set by --set"
    unchanged = "it is a `once` node" if instance.step.policy.once else _UNCHANGED
    plan = instance.scope.run.plan
    unchanged = _KEPT if any(subtree_matcher(plan, name)(instance) for name in plan.reuse.kept) else unchanged
    return "reuse", {"mock": "it is mocked", "cache": "it is in the cache"}.get(source["by"], unchanged)


def _count_reused(instance: Instance) -> int:
    return 1 if instance.reuse.source else sum(map(_count_reused, instance.children))


async def _row(instance: Instance, resolver: ResultResolver) -> DryRunNode:
    action, reason = _action(instance), _reason(instance)
    if action == "run" and instance.edges.joined is None:
        action, reason = await _explain_unreached(instance, resolver)
    return {
        "node": instance.address,
        "label": instance.step.label,
        "kind": instance.step.kind,
        "action": action,
        "reason": instance.scope.run.mask.text(reason),
        "reused": _count_reused(instance),
    }


def _reason(instance: Instance) -> str:
    if instance.reuse.source:
        return _explain_source(instance, instance.reuse.source)[1]
    if instance.reason or instance.error:
        return instance.reason or (instance.error["message"] if instance.error else "")
    running = next((child for child in instance.children if _action(child) == "run" and child.edges.joined), None)
    if running is None and instance.phase is Phase.OPENING:
        return "it runs unless the files that `cache.files` names are the same, which only a checkout can tell"
    return f"{running.address}: {_reason(running)}" if running else _UNCHANGED


async def _explain_unreached(instance: Instance, resolver: ResultResolver) -> tuple[DryRunAction, str]:
    edges = instance.scope.graph.incoming[instance.step.label]
    upstream = next(edge.source for edge in edges if edge.source not in instance.edges.inbox)
    if found := await resolver.look_up_without_data(instance):
        return _explain_source(instance, found.source)
    if resolver.lineage.is_named(instance):
        return "run", "it is named by --from"
    if resolver.lineage.is_kept(instance):
        return "reuse", _KEPT
    caveat = ", so it asks again if its data or its code changes" if instance.step.traits.asks else ""
    return "run", f"{upstream!r}, upstream, runs again{caveat}"
