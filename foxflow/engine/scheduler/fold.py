"""How each event changes a run's state.

A stored journal is folded by every later release, so nothing here may come to a different state for the same events.
"""

from collections.abc import Callable, Iterable

from foxflow.engine.plan import Graph, Plan
from foxflow.engine.scheduler import edges
from foxflow.engine.scheduler.state import Attempt, Instance, NodeState, Push, Run, Scope
from foxflow.model.errors import Failure
from foxflow.model.events import Event, Kind
from foxflow.model.outcome import Verdict
from foxflow.model.usage import Usage
from foxflow.model.values import Json


def fold(run_id: str, plan: Plan, events: Iterable[Event]) -> Run:
    run = Run(run_id, plan)
    for event in events:
        apply(run, event)
    return run


def apply(run: Run, event: Event) -> None:
    run.seq = event.seq
    if event.node is None:
        _RUN[event.kind](run, event)
        run.touch(run)
    elif event.kind in _ATTEMPT:
        _ATTEMPT[event.kind](run.attempts[event.facts["attempt_id"]], event)
    else:
        instance = run.instances[event.node]
        _INSTANCE[event.kind](instance, event)
        run.touch(instance)


def _run_started(run: Run, event: Event) -> None:
    run.started_at = event.at
    run.keeper = event.facts["keeper"]
    run.root = _open_scope(run, run.plan.graph, event.value)


def _run_paused(run: Run, event: Event) -> None:
    run.state, run.pause_reason = "paused", event.facts.get("reason")


def _run_resumed(run: Run, event: Event) -> None:
    run.state, run.pause_reason = "running", None


def _run_adopted(run: Run, event: Event) -> None:
    run.keeper = event.facts["keeper"]


def _run_stopping(run: Run, event: Event) -> None:
    assert event.error
    run.halt = event.error
    _halt_scope(run.root, event.error)
    for attempt in run.attempts.values():
        _halt_attempt(attempt, event.error)


def _run_finished(run: Run, event: Event) -> None:
    run.state, run.ended_at = event.facts["state"], event.at


def _prepared(instance: Instance, event: Event) -> None:
    instance.prepared = True
    if instance.step.policy.input is not None:
        instance.data = event.value


def _started(instance: Instance, event: Event) -> None:
    run, lane = instance.scope.run, instance.step.traits.lane
    instance.state, instance.not_before = NodeState.RUNNING, None
    instance.started_at = instance.started_at or event.at
    instance.tries += 1
    attempt = instance.attempt = Attempt(instance, f"{run.id}-{event.seq}", instance.tries, event.at, run.keeper, lane)
    instance.attempt_id = attempt.id
    run.attempts[attempt.id] = attempt
    run.busy[lane] += 1
    run.has_processes |= lane == "process"
    run.touch(attempt)


def _pushed(instance: Instance, event: Event) -> None:
    instance.push = Push(event.value, event.at)
    if instance.attempt:
        instance.scope.run.touch(instance.attempt)


def _retrying(instance: Instance, event: Event) -> None:
    assert instance.attempt
    _close(instance.attempt, event)
    instance.not_before, instance.push = event.at + event.facts["delay"], None


def _stopping(instance: Instance, event: Event) -> None:
    assert event.error
    _halt_instance(instance, event.error)


def _ended(instance: Instance, event: Event) -> None:
    instance.state = NodeState(event.kind.removeprefix("node."))
    instance.ended_at, instance.result, instance.error = event.at, event.value, event.error
    instance.reason = event.facts.get("reason")
    if instance.attempt and not event.facts.get("lingers"):
        _close(instance.attempt, event)
    delivery = Verdict(True, edges.offered(instance))
    for edge in edges.outgoing(instance):
        if edges.triggered(instance, edge):
            if edge.plain:
                _decide(instance, edge.target, delivery)
            else:
                instance.in_transit += 1
    if not instance.in_transit:
        _settle(instance)


def _edge_decided(source: Instance, event: Event) -> None:
    _decide(source, event.facts["to"], Verdict(event.kind is Kind.EDGE_DELIVERED, event.value, event.error))
    source.in_transit -= 1
    if not source.in_transit:
        _settle(source)


def _progress(attempt: Attempt, event: Event) -> None:
    attempt.cursor = event.facts.get("cursor", attempt.cursor)


def _waiting(attempt: Attempt, event: Event) -> None:
    attempt.waiting, attempt.instance.state = True, NodeState.WAITING
    if (seconds := event.facts.get("seconds")) is not None:
        attempt.wakes_at = attempt.started_at + seconds
    _free_slot(attempt)


def _attempt_stopping(attempt: Attempt, event: Event) -> None:
    assert event.error
    _halt_attempt(attempt, event.error)


def _close(attempt: Attempt, event: Event) -> None:
    instance, run = attempt.instance, attempt.instance.scope.run
    attempt.ended, instance.attempt = True, None
    del run.attempts[attempt.id]
    _free_slot(attempt)
    if "usage" in event.facts:
        usage = Usage(**event.facts["usage"])
        run.usage = run.usage.plus(usage)
        instance.usage = usage.plus(instance.usage or Usage())
    if not run.root.unsettled:
        run.touch(run)


def _free_slot(attempt: Attempt) -> None:
    run = attempt.instance.scope.run
    if attempt.lane:
        run.busy[attempt.lane] -= 1
    attempt.lane = None
    run.touch(attempt)


def _open_scope(run: Run, graph: Graph, data: Json) -> Scope:
    scope = Scope(run, graph, data, data, unsettled=len(graph.steps))
    for step in graph.steps:
        instance = scope.nodes[step.label] = run.instances[step.label] = Instance(scope, step, step.label)
        if step.label not in graph.incoming:
            _join(instance, Verdict(True, data))
    return scope


def _decide(source: Instance, label: str, verdict: Verdict) -> None:
    target = source.scope.nodes[label]
    target.inbox[source.step.label] = verdict
    if target.joined is None and (joined := edges.join(target, verdict)) is not None:
        _join(target, joined)


def _join(instance: Instance, verdict: Verdict) -> None:
    policy = instance.step.policy
    instance.joined, instance.data = verdict, verdict.value
    instance.prepared = policy.when is None and policy.input is None
    instance.scope.run.touch(instance)


def _settle(source: Instance) -> None:
    """The edges that are left are dead. This waits for the others, since those say whether a failure is handled."""
    scope = source.scope
    source.in_transit = 0
    if scope.crashed is None and edges.unhandled(source):
        scope.crashed = source
        scope.run.touch(scope)
    dead = Verdict(crash=edges.crash_behind(source))
    for edge in edges.outgoing(source):
        if edges.verdict_of(source, edge) is None:
            _decide(source, edge.target, dead)
    scope.unsettled -= 1
    if not scope.unsettled:
        scope.run.touch(scope.run)


def _halt_scope(scope: Scope, error: Failure) -> None:
    scope.halt = scope.halt or error
    for instance in scope.nodes.values():
        _halt_instance(instance, error)


def _halt_instance(instance: Instance, error: Failure) -> None:
    if instance.in_transit:
        _settle(instance)
    if not instance.ended:
        instance.halt = instance.halt or error
    if instance.attempt:
        _halt_attempt(instance.attempt, error)
    instance.scope.run.touch(instance)


def _halt_attempt(attempt: Attempt, error: Failure) -> None:
    attempt.halt = attempt.halt or error
    attempt.instance.scope.run.touch(attempt)


_RUN: dict[Kind, Callable[[Run, Event], None]] = {
    Kind.RUN_STARTED: _run_started,
    Kind.RUN_PAUSED: _run_paused,
    Kind.RUN_RESUMED: _run_resumed,
    Kind.RUN_ADOPTED: _run_adopted,
    Kind.RUN_STOPPING: _run_stopping,
    Kind.RUN_FINISHED: _run_finished,
}

_INSTANCE: dict[Kind, Callable[[Instance, Event], None]] = {
    Kind.NODE_PREPARED: _prepared,
    Kind.NODE_STARTED: _started,
    Kind.NODE_PUSHED: _pushed,
    Kind.NODE_RETRYING: _retrying,
    Kind.NODE_STOPPING: _stopping,
    Kind.NODE_COMPLETED: _ended,
    Kind.NODE_ERRORED: _ended,
    Kind.NODE_SKIPPED: _ended,
    Kind.NODE_CANCELED: _ended,
    Kind.EDGE_DELIVERED: _edge_decided,
    Kind.EDGE_DEAD: _edge_decided,
    Kind.EDGE_FAILED: _edge_decided,
}

_ATTEMPT: dict[Kind, Callable[[Attempt, Event], None]] = {
    Kind.NODE_PROGRESS: _progress,
    Kind.NODE_WAITING: _waiting,
    Kind.ATTEMPT_STOPPING: _attempt_stopping,
    Kind.ATTEMPT_SETTLED: _close,
}
