"""Taking a push, from the socket or from a mailbox."""

from collections.abc import Callable

from foxflow.engine.addresses import find_work_instance, unreached_address
from foxflow.engine.plan import Step
from foxflow.engine.scheduler import pushes
from foxflow.engine.scheduler.state import Run
from foxflow.model.attempt import PushReceipt
from foxflow.model.events import Event, EventType
from foxflow.model.values import Json
from foxflow.transforms.evaluator import Evaluator


async def push(
    run: Run, node: str, attempt: str | None, data: Json, evaluator: Evaluator, record: Callable[[Event], None]
) -> PushReceipt:
    """The caller waits for the commit before it acknowledges."""
    value = run.plan.config.limits.check(data, "the push")
    step, event = _receive(run, node, attempt, value)
    if event and step.policy.schema is not None:
        await evaluator.check(step.policy.schema, value, "the result")
        step, event = _receive(run, node, attempt, value)  # the run has moved on in the meantime
    if event:
        record(event)
    return {"run_id": run.id, "flow_id": run.plan.flow_id, "node_id": step.id, "ok": True}


def _receive(run: Run, node: str, attempt: str | None, value: Json) -> tuple[Step, Event | None]:
    """The node that the push is for, and its event unless that is recorded already. Raises if it is refused."""
    ahead = None if attempt or node in run.instances else unreached_address(run, node)
    if ahead and ahead[1].traits.pushes == "anytime":
        address, step = ahead
        is_new = pushes.is_new_ahead(run, address, value)
        return step, Event(EventType.PUSH_KEPT, address, step.id, value=value) if is_new else None
    instance = find_work_instance(run, node, exact=attempt is not None)
    is_new = pushes.is_new(instance, attempt, value)
    return instance.step, instance.event(EventType.NODE_PUSHED, value) if is_new else None
