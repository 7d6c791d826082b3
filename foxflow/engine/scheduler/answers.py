"""Whether a gate takes an answer, and what the answer makes of it."""

from foxflow.engine.scheduler.state import Answer, Instance, NodeState
from foxflow.model.errors import Failure, FoxflowError, failure
from foxflow.model.events import Event, Kind


def ensure_asking(gate: Instance) -> None:
    node = f"node {gate.address!r}"
    if not gate.step.traits.asks:
        raise FoxflowError("ESTATE", f"{node} is not a gate; `foxflow flow status` lists the gates that are waiting")
    if gate.answer or (gate.members and gate.state is NodeState.COMPLETED):
        raise FoxflowError("EALREADY", f"{node} has been answered already")
    if not (gate.attempt and gate.attempt.waiting) or gate.attempt.halt:
        raise FoxflowError("ESTATE", f"{node} is {gate.state}, and is not asking now")


def conclusion(gate: Instance, answer: Answer) -> Event:
    """A person's no is final, whatever `retry` says."""
    if answer.approved:
        return gate.event(Kind.NODE_COMPLETED, answer.value)
    return gate.event(Kind.NODE_ERRORED, error=rejection(answer.comment))


def rejection(comment: str | None) -> Failure:
    return failure("EPOLICY", f"rejected: {comment}" if comment else "rejected", comment=comment)
