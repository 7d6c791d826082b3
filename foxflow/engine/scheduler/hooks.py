"""Hooks, except `before_node`, which is the first process of its attempt.

An event sets off an errand as it is folded, so that after a crash the same errand is found, and does not run twice.
"""

from foxflow.engine.scheduler.commands import Interrupt, Next, RunHook
from foxflow.engine.scheduler.state import HookRun, Instance, Layer, NodeState, Run
from foxflow.model.attempt import make_attempt_id
from foxflow.model.events import Event, EventType
from foxflow.model.flow import HookName
from foxflow.model.outcome import Outcome

_OF_THE_RUN: dict[EventType, HookName] = {EventType.RUN_STARTED: "before_run", EventType.RUN_ENDING: "after_run"}
_ENDINGS = (EventType.NODE_COMPLETED, EventType.NODE_ERRORED, EventType.NODE_CANCELED)


def set_off(run: Run, event: Event) -> None:
    instance = run.instances.get(event.node) if event.node else None
    hooks = _of_node(instance, event) if instance else [_OF_THE_RUN[event.kind]] if event.kind in _OF_THE_RUN else []
    for hook in hooks:
        if getattr(run.plan.hooks, hook):
            errand = HookRun(run, make_attempt_id(run.id, event.seq, f".{hook}"), hook, event, run.keeper)
            run.errands[errand.id], run.has_processes = errand, True
            run.is_held |= hook == "before_run"
            run.touch(errand)


def _of_node(instance: Instance, event: Event) -> list[HookName]:
    hooks: list[HookName] = []
    if event.kind is EventType.NODE_WAITING and event.facts["on"] == "answer":
        hooks.append("on_gate")
    if (
        event.kind in _ENDINGS
        and instance.layer is Layer.WORK
        and instance.step.traits.lane == "process"
        and instance.tries
    ):
        hooks.append("after_node")
    if event.kind is EventType.NODE_ERRORED and not any(
        child.state is NodeState.ERRORED for child in instance.children
    ):
        hooks.append("on_error")  # once for each failure, and not again for all that it is inside
    return hooks


def close(run: Run, event: Event) -> None:
    errand = run.errands.pop(event.facts["errand_id"])
    run.is_held &= errand.hook != "before_run"
    run.touch(errand)


def advance(errand: HookRun, now: float) -> Next:
    if errand.id not in errand.run.errands:
        return ()
    return (RunHook(errand, _conclude), *([Interrupt(errand, None)] if errand.halt else []))


def _conclude(errand: HookRun, outcome: Outcome) -> list[Event]:
    facts = {"errand_id": errand.id, "hook": errand.hook}
    ended = Event(EventType.HOOK_ENDED, errand.cause.node, errand.cause.node_id, error=outcome.error, facts=facts)
    refused = errand.hook == "before_run" and outcome.error and not errand.run.halt
    return [ended, *([Event(EventType.RUN_STOPPING, error=outcome.error)] if refused else [])]
