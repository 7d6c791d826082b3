"""`flow.output`: an agent's push."""

from dataclasses import dataclass

from foxflow.daemon.method import Call
from foxflow.daemon.methods.lookup import OfRun, find_run
from foxflow.engine.addresses import address_ahead, find_worker
from foxflow.engine.plan import Step
from foxflow.engine.scheduler import pushes
from foxflow.engine.scheduler.state import Run
from foxflow.model.events import Event, Kind
from foxflow.model.values import Json, Object


@dataclass(frozen=True)
class Output(OfRun):
    node: str
    data: Json
    attempt: str | None = None


async def output(call: Call, params: Output) -> Object:
    run = await call.engine.state(await find_run(call.engine, params.run))
    value = run.plan.config.limits.admit(params.data, "the push")
    step, event = _receive(run, params, value)
    if event and step.policy.schema is not None:
        await call.engine.runners[run.id].surroundings.evaluator.check(step.policy.schema, value, "the result")
        step, event = _receive(run, params, value)  # the run has moved on in the meantime
    if event:
        call.engine.runners[run.id].record(event)
    return {"run_id": run.id, "flow_id": run.plan.flow_id, "node_id": step.id, "ok": True}


def _receive(run: Run, params: Output, value: Json) -> tuple[Step, Event | None]:
    """The node that the push is for, and its event unless that is recorded already. Raises if it is refused."""
    ahead = None if params.attempt or params.node in run.instances else address_ahead(run, params.node)
    if ahead and ahead[1].traits.pushes == "anytime":
        address, step = ahead
        return step, Event(Kind.PUSH_KEPT, address, step.id, value=value) if pushes.is_new_ahead(
            run, address, value
        ) else None
    instance = find_worker(run, params.node, exact=params.attempt is not None)
    is_new = pushes.is_new(instance, params.attempt, value)
    return instance.step, instance.event(Kind.NODE_PUSHED, value) if is_new else None
