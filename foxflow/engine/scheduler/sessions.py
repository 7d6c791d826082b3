"""The part of the fold that says which conversation an attempt continues."""

from foxflow.engine.scheduler.state import Attempt, Instance, SessionSlot
from foxflow.model.attempt import Session


def take_up(attempt: Attempt) -> None:
    """Two agents in one session would hear each other, so the second, and each item of a fan-out, gets a copy."""
    instance, label = attempt.instance, attempt.instance.step.traits.continues
    source = instance if label == "self" else instance.scope.nearest(label) if label else None
    if source is None or (talk := instance.scope.run.talks.get(_place(source))) is None:
        return
    if source.rank == instance.rank and (talk.holder is None or talk.holder.ended):
        talk.holder, attempt.talk, attempt.session = attempt, talk, talk.session
    else:
        attempt.session = talk.session._replace(id=None)


def leave(instance: Instance, resumed: SessionSlot | None, session: Session) -> None:
    talk = resumed or SessionSlot(session)
    talk.session = instance.session = session
    if instance.step.traits.is_continued:
        instance.scope.run.talks[_place(instance)] = talk


def _place(instance: Instance) -> tuple[object, ...]:
    """The same through all of a node's rounds, and those of the flows around it."""
    steps, within = [], instance.scope.node
    while within:
        steps.append(within.step)
        within = within.scope.node
    return (instance.step, instance.rank, *steps)
