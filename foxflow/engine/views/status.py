"""A run's state, as `flow status` gives it. Its size follows the flow's, however many items there are."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from itertools import islice

from foxflow.engine.scheduler.edges import verdict_of
from foxflow.engine.scheduler.state import Attempt, Instance, Layer, NodeState, Run
from foxflow.model.flow import Definition, Edge
from foxflow.model.outcome import DEAD, Verdict
from foxflow.model.usage import Usage
from foxflow.model.values import Object

_MOST_GATES = 100
_MOST_ITEMS = 8


def describe(run: Run, now: float) -> Object:
    nodes = run.root.nodes
    return {
        **describe_run(run),
        "nodes": [describe_instance(instance, now) for instance in nodes.values()],
        "edges": [_edge(edge, verdict_of(nodes[edge.source], edge) or DEAD) for edge in run.plan.graph.edges],
    }


def describe_instance(instance: Instance, now: float) -> Object:
    return _row(instance, now, _MOST_ITEMS)


def describe_run(run: Run) -> Object:
    """Without its nodes and edges."""
    asking = (each for each in run.attempts.values() if each.asks)
    return {
        "run_id": run.id,
        "run_state": run.state,
        "reason": run.pause_reason,
        "seq": run.seq,
        "usage": run.usage.shown(),
        "budget": run.budget and asdict(run.budget),
        "retry_of": next(iter(run.plan.reuse.retried), None),
        "fork_of": run.plan.reuse.origin,
        "gates": [_gate(each) for each in islice(asking, _MOST_GATES)],
    }


def describe_draft(definition: Definition) -> Object:
    """The same for a flow that has never run."""
    idle = {"state": NodeState.IDLE, "attempts": 0, "duration_ms": None, "error": None, "reason": None}
    rows = [{"id": n.id, "label": n.label, "address": n.label, "kind": n.kind, **idle} for n in definition.nodes]
    return {
        "run_id": None,
        "run_state": None,
        "reason": None,
        "seq": 0,
        "usage": Usage().shown(),
        "nodes": rows,
        "edges": [_edge(edge, DEAD) for edge in definition.edges],
        "gates": [],
    }


def _gate(attempt: Attempt) -> Object:
    gate = {"node": attempt.instance.address, **attempt.question}
    return gate | {"question": attempt.inquiry.number} if attempt.inquiry else gate


def _edge(edge: Edge, verdict: Verdict) -> Object:
    return {"id": edge.id, "from": edge.source, "to": edge.target, "delivery_count": int(verdict.delivered)}


def _row(instance: Instance, now: float, most_items: int) -> Object:
    began = instance.started_at
    row = {
        "id": instance.step.id,
        "label": instance.step.label,
        "address": instance.address,
        "kind": instance.step.kind,
        "state": _state(instance),
        "attempts": _attempts(instance),
        "duration_ms": None if began is None else round(((instance.ended_at or now) - began) * 1000),
        "error": instance.error,
        "reason": instance.reason,
    }
    if instance.worktree:
        row["worktree"] = {key: instance.worktree.get(key) for key in ("path", "branch", "commit")}
    if queue := instance.step.policy.runs_on:
        row |= {"runs_on": queue, "worker": _latest_round(instance).worker}
    if instance.source:
        row["source"] = instance.source
    elif sources := Counter(_sources(instance)):
        row["sources"] = [{"by": by, "count": count} for by, count in sources.items()]
    if instance.usage:
        row["usage"] = instance.usage.shown()
    return row | _inside(instance, now, most_items)


def _inside(instance: Instance, now: float, most_items: int) -> Object:
    """A fan-out has counts and the first few `active` items. A loop shows its latest round, a sub-flow its `nodes`."""
    if instance.repetition and instance.layer is Layer.ITEMS:
        total = len(instance.repetition.values)
        counts = Counter(map(_state, instance.members))
        counts[NodeState.CANCELED if instance.ended else NodeState.IDLE] += total - len(instance.members)
        active = (item for item in instance.members if item.started_at is not None and not item.ended)
        shown = [_row(item, now, most_items // 4) for item in islice(active, most_items)]
        return {"items": {"total": total, **{state: counts[state] for state in NodeState}}, "active": shown}
    if instance.members:
        return {"round": len(instance.members), "max": instance.size, **_inside(instance.members[-1], now, most_items)}
    if instance.inner:
        return {"nodes": [_row(child, now, most_items) for child in instance.children]}
    if (attempt := instance.attempt) is None or instance.ended:
        return {}
    is_working = attempt.lane == "process" and not _is_held_up(attempt)
    silence = round((now - (attempt.heard_at or attempt.started_at)) * 1000) if is_working else None
    return {"latest": attempt.latest, "silent_ms": silence}


def _state(instance: Instance) -> NodeState:
    """What holds only waiting work is waiting itself."""
    if instance.state is not NodeState.RUNNING:
        return instance.state
    if instance.attempt and _is_held_up(instance.attempt):
        return NodeState.WAITING
    if instance.layer is Layer.WORK and not instance.attempt and instance.scope.run.state == "paused":
        return NodeState.IDLE  # between two attempts
    waiting = False
    for state in map(_state, instance.children):
        if state is NodeState.RUNNING:
            return state
        waiting |= state is NodeState.WAITING
    return NodeState.WAITING if waiting else NodeState.RUNNING


def _is_held_up(attempt: Attempt) -> bool:
    return attempt.asks or attempt.is_queued


def _latest_round(instance: Instance) -> Instance:
    return instance.members[-1] if instance.layer is Layer.ROUNDS and instance.members else instance


def _sources(instance: Instance) -> Iterator[str]:
    """How each result inside it was found, if it was not worked out."""
    for child in instance.children:
        yield from [child.source["by"]] if child.source else _sources(child)


def _attempts(instance: Instance) -> int:
    return instance.tries or sum(map(_attempts, instance.members))
