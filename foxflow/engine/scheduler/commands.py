"""What the scheduler asks the runner to do.

Commands compare by value, which is how the scheduler knows that one is already outstanding. Each names, in `then`,
the rule that turns its outcome into events.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import Any, Final, TypeAlias

from foxflow.engine.scheduler.state import Attempt, HookRun, Instance, NodeState, Run, Scope, Subject
from foxflow.model.errors import Failure, failure
from foxflow.model.events import Event, EventType
from foxflow.model.outcome import Outcome

Conclusion: TypeAlias = Callable[[Any, Outcome], list[Event]]


@dataclass(frozen=True, slots=True)
class Command:
    subject: Subject
    then: Conclusion | None
    """Without one it has no outcome, and stays outstanding for as long as it is wanted."""


@dataclass(frozen=True, slots=True)
class Prepare(Command):
    """Ask `when` and render `input`. The outcome is a `Verdict`: dead if `when` is false."""

    subject: Instance


@dataclass(frozen=True, slots=True)
class LookUpResult(Command):
    """Look for the instance's result elsewhere: in what was set, a mock, an earlier run or the cache."""

    subject: Instance


@dataclass(frozen=True, slots=True)
class Expand(Command):
    """Work out what an instance opens with: the items of its `for_each`, its `repeat.max`, or its sub-flow's inputs."""

    instance: Instance


@dataclass(frozen=True, slots=True)
class EvaluateUntil(Command):
    """Ask `until` of a round that has completed."""

    round: Instance


@dataclass(frozen=True, slots=True)
class Collect(Command):
    """Work out the output of a sub-flow that has ended well."""

    scope: Scope


@dataclass(frozen=True, slots=True)
class Execute(Command):
    """Carry out an attempt, or join it if it is already under way."""

    subject: Attempt


@dataclass(frozen=True, slots=True)
class Listen(Command):
    """Read the hub until it has an event for a waiting attempt. The outcome is the payload."""

    subject: Attempt


@dataclass(frozen=True, slots=True)
class Interrupt(Command):
    """End an attempt's processes. What comes of that is the outcome of its `Execute`."""

    subject: Attempt | HookRun


@dataclass(frozen=True, slots=True)
class RunHook(Command):
    subject: HookRun


@dataclass(frozen=True, slots=True)
class StopAfterPush(Command):
    """End the agent that stays on after its push. The attempt goes on."""

    subject: Attempt


@dataclass(frozen=True, slots=True)
class Publish(Command):
    """Put an ended node's result on the OutputBus. The outcome is a `Verdict` for each edge that is in transit."""

    subject: Instance


@dataclass(frozen=True, slots=True)
class Finish(Command):
    """End whatever processes the run has left. Then, unless it failed, work out the scope's output."""

    scope: Scope
    failed: bool


@dataclass(frozen=True, slots=True)
class Timer(Command):
    at: float


class Readiness(Enum):
    READY = "ready"


READY: Final = Readiness.READY

Next: TypeAlias = list[Event] | tuple[Command, ...] | Readiness
"""A rule's answer: a list of events to record, a tuple of commands that should be outstanding, or `READY`."""


def cancel(instance: Instance, reason: Failure) -> Event:
    return instance.event(
        EventType.NODE_CANCELED if instance.state is NodeState.IDLE else EventType.NODE_STOPPING, error=reason
    )


def look_again(subject: Subject, outcome: Outcome) -> list[Event]:
    return []


def too_many(run: Run, more: int) -> Failure | None:
    """The error, if the run has no room for this many more instances."""
    if run.size + more > (most := run.plan.config.limits.instances):
        return failure("ELIMIT", f"the run would have more than the {most:,} instances of limits.instances")
    return None


def blame(error: Failure, instance: Instance) -> Failure:
    """An instance's error, as whatever contains the instance reports it."""
    details = {"node": instance.address, **error["details"]}
    named = "node" in error["details"]
    message = error["message"] if named else f"node {instance.address!r} failed: {error['message']}"
    return {"code": error["code"], "message": message, "details": details}
