"""Instances and edges, with what a picture of a run needs beyond `flow status`."""

from collections.abc import Iterable, Iterator

from foxflow.engine.scheduler.edges import verdict_of
from foxflow.engine.scheduler.state import Instance, Run, Scope
from foxflow.engine.views.status import describe_instance
from foxflow.model.outcome import Verdict
from foxflow.model.values import Object


def rows_of(run: Run, instances: Iterable[Instance], now: float) -> list[Object]:
    """`asks` and `heard_at` also cover all that is inside an instance, so a folded one hides no trouble."""
    asking: set[Instance] = set()
    heard: dict[Instance, float] = {}
    for attempt in run.attempts.values():
        if attempt.asks:
            asking.update(_upward(attempt.instance))
        elif attempt.lane == "process" and not attempt.instance.ended:
            at = attempt.heard_at or attempt.started_at
            heard |= {each: min(at, heard.get(each, at)) for each in _upward(attempt.instance)}
    return [
        describe_instance(instance, now)
        | {
            "started_at": instance.started_at,
            "ended_at": instance.ended_at,
            "heard_at": heard.get(instance),
            "asks": instance in asking,
            "opens": bool(instance.children),
        }
        for instance in instances
    ]


def edges_of(scope: Scope) -> list[Object]:
    return [
        {
            "from": scope.nodes[edge.source].address,
            "to": scope.nodes[edge.target].address,
            "trigger": edge.trigger,
            "condition": edge.condition,
            "state": _fate(verdict_of(scope.nodes[edge.source], edge)),
        }
        for edge in scope.graph.edges
    ]


def _fate(verdict: Verdict | None) -> str:
    if verdict is None:
        return "pending"
    return "failed" if verdict.error else "delivered" if verdict.delivered else "dead"


def _upward(instance: Instance | None) -> Iterator[Instance]:
    while instance:
        yield instance
        instance = instance.above
