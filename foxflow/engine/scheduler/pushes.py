"""Whether a push is taken."""

from foxflow.engine.scheduler.state import Instance, Layer, Push, Run
from foxflow.model.errors import FoxflowError
from foxflow.model.values import Json, same


def is_new(instance: Instance, attempt_id: str | None, value: Json) -> bool:
    """True if the push should be recorded, false if it already is. Raises if it is refused."""
    node, takes = f"node {instance.address!r}", instance.step.traits.pushes
    if instance.step.traits.asks:
        raise FoxflowError("ESTATE", f"{node} is a gate; a person answers it with `foxflow flow answer`")
    if takes == "none":
        raise FoxflowError("ESTATE", f"{node} takes no push; only an agent in push mode does")
    if instance.layer is not Layer.WORK:
        raise FoxflowError("ESTATE", f"{node} repeats; name one of its instances, such as {instance.address}.1")
    if attempt_id is not None and attempt_id != instance.attempt_id:
        raise FoxflowError("ESTATE", f"{attempt_id!r} is not the current attempt of {node}")
    attempt = instance.attempt
    replaces = instance.step.traits.verifies and attempt and attempt.task == "work" and attempt.pushed_at is None
    if instance.push is not None and not replaces:
        return _differs(instance.push, instance.address, value)
    if instance.ended or instance.ending:
        raise FoxflowError("ESTATE", f"{node} is {instance.state}, and takes no push now")
    if instance.halt or (attempt and attempt.halt):
        raise FoxflowError("ESTATE", f"{node} is being stopped")
    if (attempt is None or attempt.task != "work") and takes != "anytime":
        raise FoxflowError("ESTATE", f"{node} has no attempt running")
    return True


def is_new_ahead(run: Run, address: str, value: Json) -> bool:
    """The same, for an address that the run has not reached."""
    return address not in run.kept or _differs(run.kept[address], address, value)


def _differs(earlier: Push, address: str, value: Json) -> bool:
    if not same(earlier.value, value):
        raise FoxflowError("EALREADY", f"node {address!r} already has a different result")
    return False
