"""What a fork would reuse. The real scheduler is run in memory, as far as it gets without doing any work."""

import itertools
import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import NoReturn

from foxflow.engine.plan import Plan
from foxflow.engine.reuse.resolver import ResultResolver
from foxflow.engine.runtime.commands import CommandExecutor
from foxflow.engine.scheduler.commands import Command, Execute, Finish, Interrupt, Timer
from foxflow.engine.scheduler.core import Scheduler
from foxflow.engine.scheduler.state import Attempt, Instance, Layer, NodeState, Run
from foxflow.engine.store.journal import Journal
from foxflow.executors.context import RunContext
from foxflow.model.events import Event, EventType
from foxflow.model.outcome import Outcome
from foxflow.model.values import Json, Object

_PAST_ANY_DELAY = 1e9
_MOST_ITEMS = 20


async def dry_run(plan: Plan, inputs: Json, run_context: RunContext, journal: Journal) -> list[Object]:
    # Work that is left undone never frees its slot.
    plan = replace(plan, max_parallel=sys.maxsize, budget=None, hooks=None)
    run, clock = Run(run_context.run_id, plan), itertools.count(_PAST_ANY_DELAY, _PAST_ANY_DELAY)
    scheduler, recaller = Scheduler(run), ResultResolver(plan, run_context, journal)
    actions = CommandExecutor(run_context, _no_ledger, recaller)
    pending = list(
        scheduler.record([Event(EventType.RUN_STARTED, value=inputs, facts={"keeper": None})], next(clock)).issued
    )
    while pending:
        command = pending.pop()
        if outcome := await _rehearse(command, actions, recaller, run_context.workspace.root):
            pending += scheduler.resolve(command, outcome, next(clock)).issued
    return [await _row(instance, recaller) for node in run.root.nodes.values() for instance in _shown(node)]


def _no_ledger(attempt: Attempt) -> NoReturn:
    raise AssertionError("a dry run executes no attempt")


async def _rehearse(command: Command, actions: CommandExecutor, recaller: ResultResolver, root: str) -> Outcome | None:
    """None for what would have an effect. A worktree is only pretended."""
    if isinstance(command, Timer) and isinstance(command.subject, Instance):
        return Outcome()
    if not isinstance(command, Execute):
        return None if isinstance(command, Timer | Finish | Interrupt) else await actions.perform(command)
    if command.subject.task == "work":
        return None
    instance = command.subject.instance
    if instance.worktree:
        return Outcome({"path": root, "branch": "", "commit": instance.worktree["resumed"], "changed_files": []})
    return Outcome({"path": root, "branch": "", "resumed": await recaller.commit_for(instance)})


def _shown(instance: Instance) -> Iterator[Instance]:
    """What is inside a node is listed only where some of it would run and some would not."""
    yield instance
    actions = {_action(child) for child in instance.children}
    if "run" in actions and (len(actions) > 1 or _reused(instance)):
        children = instance.children
        if instance.layer is Layer.ITEMS:
            children = [item for item in children if _action(item) == "run"][:_MOST_ITEMS]
        yield from itertools.chain.from_iterable(map(_shown, children))


def _action(instance: Instance) -> str:
    if instance.source:
        return _taking(instance, instance.source)[0]
    if instance.state is NodeState.SKIPPED:
        return "skip"
    return "reuse" if instance.state is NodeState.COMPLETED else "run"


def _taking(instance: Instance, source: Object) -> tuple[str, str]:
    if source["by"] == "set":
        return "set", "it is set by --set"
    unchanged = "it is a `once` node" if instance.step.policy.once else "nothing that it depends on changed"
    return "reuse", {"mock": "it is mocked", "cache": "it is in the cache"}.get(source["by"], unchanged)


def _reused(instance: Instance) -> int:
    return 1 if instance.source else sum(map(_reused, instance.children))


async def _row(instance: Instance, recaller: ResultResolver) -> Object:
    action, reason = _action(instance), _reason(instance)
    if action == "run" and instance.joined is None:
        action, reason = await _unreached(instance, recaller)
    row = {"node": instance.address, "label": instance.step.label, "kind": instance.step.kind}
    return row | {"action": action, "reason": reason, "reused": _reused(instance)}


def _reason(instance: Instance) -> str:
    if instance.source:
        return _taking(instance, instance.source)[1]
    if instance.reason or instance.error:
        return instance.reason or (instance.error["message"] if instance.error else "")
    running = next((child for child in instance.children if _action(child) == "run" and child.joined), None)
    return f"{running.address}: {_reason(running)}" if running else "nothing that it depends on changed"


async def _unreached(instance: Instance, recaller: ResultResolver) -> tuple[str, str]:
    edges = instance.scope.graph.incoming[instance.step.label]
    upstream = next(edge.source for edge in edges if edge.source not in instance.inbox)
    if found := await recaller.foresee(instance):
        return _taking(instance, found.source)
    if recaller.is_named(instance):
        return "run", "it is named by --from"
    doubt = ", so it asks again if its data changes" if instance.step.traits.asks else ""
    return "run", f"{upstream!r}, upstream, runs again{doubt}"
