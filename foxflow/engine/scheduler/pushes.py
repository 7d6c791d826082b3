"""Whether a push is taken."""

from foxflow.engine.scheduler.state import Instance
from foxflow.model.errors import FoxflowError
from foxflow.model.values import Json, same


def is_new(instance: Instance, attempt_id: str | None, value: Json) -> bool:
    """True if the push should be recorded, false if it already is. Raises if it is refused."""
    node, takes = f"node {instance.address!r}", instance.step.traits.pushes
    if takes == "none":
        raise FoxflowError("ESTATE", f"{node} takes no push; only an agent in push mode does")
    if attempt_id is not None and attempt_id != instance.attempt_id:
        raise FoxflowError("ESTATE", f"{attempt_id!r} is not the current attempt of {node}")
    if instance.push is not None:
        if same(instance.push.value, value):
            return False
        raise FoxflowError("EALREADY", f"{node} already has a different result")
    if instance.ended:
        raise FoxflowError("ESTATE", f"{node} is {instance.state}, and takes no push now")
    if instance.halt or (instance.attempt and instance.attempt.halt):
        raise FoxflowError("ESTATE", f"{node} is being stopped")
    if instance.attempt is None and takes != "anytime":
        raise FoxflowError("ESTATE", f"{node} has no attempt running")
    return True
