"""Whether a gate or an agent takes an answer, and what the answer makes of a gate."""

from foxflow.engine.scheduler.state import Attempt, Instance, NodeState
from foxflow.model.errors import Failure, FoxflowError, failure
from foxflow.model.events import Event, EventType
from foxflow.model.waits import Answer


def asker(instance: Instance, question: int | None) -> Attempt:
    """The attempt that takes an answer now. An agent's next question never takes one that names its last."""
    node, attempt, traits = f"node {instance.address!r}", instance.attempt, instance.step.traits
    if not (traits.asks or traits.converses):
        raise FoxflowError("ESTATE", f"{node} is not a gate; `foxflow flow status` lists the gates that are waiting")
    if traits.asks and (instance.answer or (instance.members and instance.state is NodeState.COMPLETED)):
        raise FoxflowError("EALREADY", f"{node} has been answered already")
    if not (attempt and attempt.asks) or attempt.halt:
        raise FoxflowError("ESTATE", f"{node} is {instance.state}, and is not asking now")
    if question not in (None, attempt.inquiry and attempt.inquiry.number):
        raise FoxflowError(
            "ESTATE", f"{node} is not asking question {question}; `foxflow flow status` shows what it is"
        )
    return attempt


def conclusion(gate: Instance, answer: Answer) -> Event:
    """A person's no is final, whatever `retry` says."""
    if answer.approved:
        return gate.event(EventType.NODE_COMPLETED, answer.value)
    return gate.event(EventType.NODE_ERRORED, error=rejection(answer.comment))


def rejection(comment: str | None) -> Failure:
    return failure("EPOLICY", f"rejected: {comment}" if comment else "rejected", comment=comment)
