"""How each event changes a run's state.

A stored journal is folded by every later release, so nothing here may come to a different state for the same events.
"""

from collections.abc import Callable, Iterable

from foxflow.engine.plan import Plan
from foxflow.engine.scheduler import budgets, halting, hooks, inquiries, listening, lookups, sessions, tree
from foxflow.engine.scheduler.state import Attempt, Instance, Layer, NodeState, Push, Run, Scope
from foxflow.model.attempt import Session, make_attempt_id
from foxflow.model.budget import Budget
from foxflow.model.events import Event, EventType
from foxflow.model.outcome import Verdict
from foxflow.model.traits import Lane
from foxflow.model.waits import Answer

_LATEST = 200
_ENDS = {
    EventType.NODE_COMPLETED: NodeState.COMPLETED,
    EventType.NODE_ERRORED: NodeState.ERRORED,
    EventType.NODE_SKIPPED: NodeState.SKIPPED,
    EventType.NODE_CANCELED: NodeState.CANCELED,
}


def fold(run_id: str, plan: Plan, events: Iterable[Event]) -> Run:
    run = Run(run_id, plan)
    for event in events:
        apply(run, event)
    return run


def apply(run: Run, event: Event) -> None:
    run.seq = event.seq
    if event.kind in _RUN:
        _RUN[event.kind](run, event)
        run.touch(run)
    elif event.kind in _ATTEMPT:
        _ATTEMPT[event.kind](run.attempts[event.facts["attempt_id"]], event)
    else:
        instance = run.instances[str(event.node)]
        _INSTANCE[event.kind](instance, event)
        run.touch(instance)
    if run.plan.hooks:
        hooks.set_off(run, event)


def _run_started(run: Run, event: Event) -> None:
    run.started_at, run.budget = event.at, run.plan.budget
    run.keeper = event.facts["keeper"]
    run.hub_position = event.facts.get("hub_position")
    run.root = tree.open_scope(Scope(run, run.plan.graph, event.value, event.value))


def _run_paused(run: Run, event: Event) -> None:
    run.state, run.pause_reason = "paused", event.facts.get("reason")
    if lost := event.facts.get("lost"):
        run.stranded = True
        for attempt in run.attempts.values():
            if attempt.lane == "process" and not (attempt.halt or attempt.sent):
                attempt.excused = True
                halting.halt_attempt(attempt, lost)


def _run_resumed(run: Run, event: Event) -> None:
    run.state, run.pause_reason, run.stranded = "running", None, False
    if budget := event.facts.get("budget"):
        run.budget = Budget(**budget)


def _run_adopted(run: Run, event: Event) -> None:
    run.keeper = event.facts["keeper"]


def _run_stopping(run: Run, event: Event) -> None:
    assert event.error
    run.halt = event.error
    halting.halt_scope(run.root, event.error)
    for attempt in run.attempts.values():
        halting.halt_attempt(attempt, event.error)
    for errand in run.errands.values():
        errand.halt = event.error
        run.touch(errand)


def _run_ending(run: Run, event: Event) -> None:
    run.ending = event


def _run_finished(run: Run, event: Event) -> None:
    run.state, run.ended_at = event.facts["state"], event.at


def _prepared(instance: Instance, event: Event) -> None:
    instance.prepared = True
    if instance.step.policy.input is not None:
        instance.data = event.value


def _fresh(instance: Instance, event: Event) -> None:
    instance.recalled, instance.reason, instance.cache_key = (
        True,
        event.facts.get("reason"),
        event.facts.get("cache_key"),
    )


def _started(instance: Instance, event: Event) -> None:
    instance.state, instance.not_before = NodeState.RUNNING, None
    instance.started_at = instance.started_at or event.at
    if instance.layer is Layer.WORK:
        tree.forget_children(instance)
        instance.tries += 1
        attempt = _begin(instance, event, instance.lane)
        instance.attempt_id, instance.worker = attempt.id, None
        sessions.take_up(attempt)
        if instance.step.subflow is None:
            lookups.freshen(instance)


def _begin(instance: Instance, event: Event, lane: Lane) -> Attempt:
    run = instance.scope.run
    attempt = instance.attempt = Attempt(
        instance, make_attempt_id(run.id, event.seq), instance.tries, event.at, run.keeper, lane
    )
    run.attempts[attempt.id] = attempt
    run.busy[lane] += 1
    run.has_processes |= lane == "process"
    run.touch(attempt)
    return attempt


def _worktree_opening(instance: Instance, event: Event) -> None:
    instance.state, instance.started_at = NodeState.RUNNING, instance.started_at or event.at
    _begin(instance, event, "process").task = "open"


def _worktree_committing(instance: Instance, event: Event) -> None:
    _begin(instance, event, "process").task = "commit"


def _worktree_changed(attempt: Attempt, event: Event) -> None:
    attempt.instance.worktree = event.value
    _close(attempt, event)


def _ending(instance: Instance, event: Event) -> None:
    instance.ending = event
    if "source" in event.facts:
        lookups.take(instance, event)
    if instance.attempt:
        _close(instance.attempt, event)


def _sent(attempt: Attempt, event: Event) -> None:
    attempt.sent = True


def _taken(attempt: Attempt, event: Event) -> None:
    attempt.instance.worker, attempt.latest = event.facts["worker"], None
    attempt.taken_at = attempt.heard_at = event.at
    attempt.instance.scope.run.touch(attempt)


def _turned(attempt: Attempt, event: Event) -> None:
    attempt.turns[event.facts["turns"]], attempt.pushed_at = event.facts["pushed"], None
    attempt.instance.scope.run.touch(attempt)


def _expanded(instance: Instance, event: Event) -> None:
    if instance.layer is Layer.ITEMS:
        tree.open_items(instance, event.value)
    elif instance.layer is Layer.ROUNDS:
        tree.open_rounds(instance, event.facts["max"])
    else:
        tree.open_subflow(instance, event.value)


def _repeating(instance: Instance, event: Event) -> None:
    tree.open_round(instance).not_before = event.at + event.facts["delay"]


def _answered(instance: Instance, event: Event) -> None:
    assert instance.attempt
    answer = Answer(event.facts["approved"], event.facts["comment"], event.value)
    if instance.attempt.inquiry:
        inquiries.end(instance.attempt, event, answer)
    else:
        instance.answer = answer
        instance.scope.run.touch(instance.attempt)


def _push_kept(run: Run, event: Event) -> None:
    assert event.node
    run.kept[event.node] = Push(event.value, event.at)


def _pushed(instance: Instance, event: Event) -> None:
    instance.push = Push(event.value, event.at)
    if instance.attempt:
        instance.attempt.pushed_at = event.at
        instance.scope.run.touch(instance.attempt)


def _retrying(instance: Instance, event: Event) -> None:
    assert instance.attempt
    _close(instance.attempt, event)
    instance.not_before, instance.push = event.at + event.facts["delay"], None
    instance.excused += event.facts.get("excused", False)


def _stopping(instance: Instance, event: Event) -> None:
    assert event.error
    halting.halt_instance(instance, event.error)


def _ended(instance: Instance, event: Event) -> None:
    instance.state = _ENDS[event.kind]
    instance.ended_at, instance.result, instance.error = event.at, event.value, event.error
    instance.reason = event.facts.get("reason", instance.reason)
    if "source" in event.facts:
        lookups.take(instance, event)
    if instance.attempt and not event.facts.get("lingers"):
        _close(instance.attempt, event)
    if instance.parent:
        tree.member_ended(instance.parent, instance)
    else:
        tree.node_ended(instance)


def _edge_decided(source: Instance, event: Event) -> None:
    tree.decide(source, event.facts["to"], Verdict(event.kind is EventType.EDGE_DELIVERED, event.value, event.error))
    source.in_transit -= 1
    if not source.in_transit:
        tree.settle(source)


def _progress(attempt: Attempt, event: Event) -> None:
    attempt.cursor = event.facts.get("cursor", attempt.cursor)
    attempt.heard_at = event.at
    attempt.latest = event.value["text"].rstrip().rpartition("\n")[2][:_LATEST]
    attempt.instance.headless = event.value.get("headless", attempt.instance.headless)


def _waiting(attempt: Attempt, event: Event) -> None:
    if "key" in event.facts:
        inquiries.begin(attempt, event)
        return
    attempt.waiting, attempt.question, attempt.instance.state = True, event.value, NodeState.WAITING
    if (seconds := event.facts.get("seconds")) is not None:
        attempt.wakes_at = attempt.started_at + seconds
    _free_slot(attempt)


def _attempt_stopping(attempt: Attempt, event: Event) -> None:
    assert event.error
    halting.halt_attempt(attempt, event.error)


def _close(attempt: Attempt, event: Event) -> None:
    instance, run = attempt.instance, attempt.instance.scope.run
    attempt.ended, instance.attempt = True, None
    del run.attempts[attempt.id]
    _free_slot(attempt)
    run.touch(instance)
    if "position" in event.facts:
        listening.take(attempt, event.facts["position"])
    if "session" in event.facts:
        sessions.leave(instance, attempt.talk, Session(**event.facts["session"]))
    if not run.root.unsettled:
        run.touch(run)


def _free_slot(attempt: Attempt) -> None:
    run = attempt.instance.scope.run
    if attempt.lane:
        run.busy[attempt.lane] -= 1
    attempt.lane = None
    run.touch(attempt)


_RUN: dict[EventType, Callable[[Run, Event], None]] = {
    EventType.RUN_STARTED: _run_started,
    EventType.RUN_PAUSED: _run_paused,
    EventType.RUN_RESUMED: _run_resumed,
    EventType.RUN_ADOPTED: _run_adopted,
    EventType.RUN_STOPPING: _run_stopping,
    EventType.RUN_FINISHED: _run_finished,
    EventType.RUN_ENDING: _run_ending,
    EventType.HOOK_ENDED: hooks.close,
    EventType.PUSH_KEPT: _push_kept,
}

_INSTANCE: dict[EventType, Callable[[Instance, Event], None]] = {
    EventType.NODE_PREPARED: _prepared,
    EventType.NODE_FRESH: _fresh,
    EventType.NODE_STARTED: _started,
    EventType.NODE_EXPANDED: _expanded,
    EventType.NODE_REPEATING: _repeating,
    EventType.NODE_ANSWERED: _answered,
    EventType.NODE_PUSHED: _pushed,
    EventType.NODE_RETRYING: _retrying,
    EventType.NODE_STOPPING: _stopping,
    EventType.WORKTREE_OPENING: _worktree_opening,
    EventType.WORKTREE_COMMITTING: _worktree_committing,
    EventType.NODE_ENDING: _ending,
    **dict.fromkeys(_ENDS, _ended),
    EventType.EDGE_DELIVERED: _edge_decided,
    EventType.EDGE_DEAD: _edge_decided,
    EventType.EDGE_FAILED: _edge_decided,
}

_ATTEMPT: dict[EventType, Callable[[Attempt, Event], None]] = {
    EventType.NODE_PROGRESS: _progress,
    EventType.NODE_WAITING: _waiting,
    EventType.WORKTREE_OPENED: _worktree_changed,
    EventType.WORKTREE_COMMITTED: _worktree_changed,
    EventType.ATTEMPT_SENT: _sent,
    EventType.ATTEMPT_TAKEN: _taken,
    EventType.ATTEMPT_SPENT: budgets.charge,
    EventType.ATTEMPT_TURNED: _turned,
    EventType.ATTEMPT_WITHDREW: inquiries.end,
    EventType.ATTEMPT_STOPPING: _attempt_stopping,
    EventType.ATTEMPT_SETTLED: _close,
}
