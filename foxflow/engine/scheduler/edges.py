"""What an ended node offers its edges, and what a node's incoming edges come to."""

from foxflow.engine.scheduler.state import Instance, NodeState
from foxflow.model.events import Event, EventType
from foxflow.model.flow import Edge
from foxflow.model.outcome import DEAD, Outcome, Verdict
from foxflow.model.values import Json

_TRIGGERS = {
    NodeState.COMPLETED: ("ok", "always"),
    NodeState.ERRORED: ("error", "always"),
    NodeState.SKIPPED: ("always",),
    NodeState.CANCELED: ("always",),
}


def outgoing(source: Instance) -> list[Edge]:
    return source.scope.graph.outgoing.get(source.step.label, [])


def triggered(source: Instance, edge: Edge) -> bool:
    if source.scope.halt:
        return False
    return edge.trigger in _TRIGGERS[source.state] or (_failed(source) and source.step.policy.allow_failure)


def offered(source: Instance) -> Json:
    """What a triggered edge is given."""
    return {"error": source.error} if _failed(source) else source.result


def verdict_of(source: Instance, edge: Edge) -> Verdict | None:
    return source.scope.nodes[edge.target].inbox.get(edge.source)


def in_transit(source: Instance) -> list[Edge]:
    """The edges that wait on a condition or a transform."""
    return [edge for edge in outgoing(source) if triggered(source, edge) and verdict_of(source, edge) is None]


def unhandled(source: Instance) -> bool:
    """Whether it failed and nothing handles that. Known once none of its edges is in transit."""
    if not _failed(source) or source.step.policy.allow_failure:
        return False
    return not any(
        edge.trigger == "error" and (verdict_of(source, edge) or DEAD).delivered for edge in outgoing(source)
    )


def crash_behind(source: Instance) -> str | None:
    """The unhandled failure that keeps its untriggered edges from delivering, if that is the reason."""
    if unhandled(source):
        return source.address
    if source.state is NodeState.CANCELED:
        return source.scope.crashed.address if source.scope.crashed else None
    return source.joined.crash if source.joined else None


def join(target: Instance, latest: Verdict) -> Verdict | None:
    """What the edges into `target` come to, now that `latest` is among them. None if it is too soon to say."""
    edges = target.scope.graph.incoming[target.step.label]
    if len(edges) == 1 or (target.step.policy.join == "any" and (latest.delivered or latest.error)):
        return latest
    if len(target.inbox) < len(edges):
        return None
    verdicts = {edge.source: target.inbox[edge.source] for edge in edges}
    failed = next((verdict for verdict in verdicts.values() if verdict.error), None)
    crashed = next((verdict for verdict in verdicts.values() if verdict.crash), None)
    delivered = {label: verdict.value for label, verdict in verdicts.items() if verdict.delivered}
    return failed or crashed or (Verdict(True, delivered) if delivered else DEAD)


def published(source: Instance, outcome: Outcome) -> list[Event]:
    edges = in_transit(source)
    verdicts: list[Verdict] = [Verdict(error=outcome.error)] * len(edges) if outcome.error else outcome.value
    return [_event(source, edge, verdict) for edge, verdict in zip(edges, verdicts, strict=True)]


def _event(source: Instance, edge: Edge, verdict: Verdict) -> Event:
    kind = (
        EventType.EDGE_FAILED
        if verdict.error
        else EventType.EDGE_DELIVERED
        if verdict.delivered
        else EventType.EDGE_DEAD
    )
    return source.event(kind, verdict.value, verdict.error, edge_id=edge.id, to=edge.target)


def _failed(source: Instance) -> bool:
    return source.state is NodeState.ERRORED
