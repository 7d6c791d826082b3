"""A run's state, as `flow status` gives it."""

from foxflow.engine.scheduler.edges import verdict_of
from foxflow.engine.scheduler.state import Instance, NodeState, Run
from foxflow.model.flow import Definition, Edge
from foxflow.model.outcome import DEAD, Verdict
from foxflow.model.usage import Usage
from foxflow.model.values import Object


def describe(run: Run, now: float) -> Object:
    nodes = run.root.nodes
    return {
        "run_id": run.id,
        "run_state": run.state,
        "reason": run.pause_reason,
        "usage": run.usage.shown(),
        "nodes": [_row(instance, now) for instance in nodes.values()],
        "edges": [_edge(edge, verdict_of(nodes[edge.source], edge) or DEAD) for edge in run.plan.graph.edges],
    }


def describe_draft(definition: Definition) -> Object:
    """The same for a flow that has never run."""
    idle = {"state": NodeState.IDLE, "attempts": 0, "duration_ms": None, "error": None, "reason": None}
    return {
        "run_id": None,
        "run_state": None,
        "reason": None,
        "usage": Usage().shown(),
        "nodes": [{"id": node.id, "label": node.label, "kind": node.kind, **idle} for node in definition.nodes],
        "edges": [_edge(edge, DEAD) for edge in definition.edges],
    }


def _edge(edge: Edge, verdict: Verdict) -> Object:
    return {"id": edge.id, "from": edge.source, "to": edge.target, "delivery_count": int(verdict.delivered)}


def _row(instance: Instance, now: float) -> Object:
    began = instance.started_at
    return {
        "id": instance.step.id,
        "label": instance.step.label,
        "kind": instance.step.kind,
        "state": instance.state,
        "attempts": instance.tries,
        "duration_ms": None if began is None else round(((instance.ended_at or now) - began) * 1000),
        "error": instance.error,
        "reason": instance.reason,
    }
