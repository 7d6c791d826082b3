"""`cancel_rest`: stopping the branches that lost the race to a `join: any`."""

from collections import Counter

from foxflow.engine.scheduler import edges
from foxflow.engine.scheduler.commands import cancel
from foxflow.engine.scheduler.state import Instance
from foxflow.model.errors import failure
from foxflow.model.events import Event


def losers(goal: Instance) -> list[Event]:
    """An ancestor has lost once each `ok` edge of its own leads to a loser, or to a node that waits for it no longer.

    Its other edges are for handling errors and cleaning up, which is no reason to go on.
    """
    if not goal.step.policy.cancel_rest or goal.parent or goal.joined is None or not goal.joined.delivered:
        return []
    scope, lost = goal.scope, [goal]
    needed = Counter[Instance]()
    for node in lost:
        for edge in scope.graph.incoming.get(node.step.label, ()):
            source = scope.nodes[edge.source]
            if source.ended or needed[source] < 0:
                continue
            if source not in needed:
                needed[source] = sum(
                    _waits(source, each.target) for each in edges.outgoing(source) if each.trigger == "ok"
                )
            needed[source] -= edge.trigger == "ok" and _waits(source, edge.target)
            if not needed[source]:
                needed[source] = -1
                lost.append(source)
    reason = failure("ECANCELED", f"canceled because it lost the race to {goal.address!r} (cancel_rest)")
    return [cancel(node, reason) for node in lost[1:] if not node.halt]


def _waits(source: Instance, label: str) -> bool:
    target = source.scope.nodes[label]
    return target.joined is None and not target.ended
