"""`flow.output`: an agent's push."""

from dataclasses import dataclass

from foxflow.daemon.method import Call
from foxflow.daemon.methods.lookup import OfRun, find_run
from foxflow.engine.addresses import find_instance
from foxflow.engine.scheduler import pushes
from foxflow.model.events import Kind
from foxflow.model.values import Json, Object


@dataclass(frozen=True)
class Output(OfRun):
    node: str
    data: Json
    attempt: str | None = None


async def output(call: Call, params: Output) -> Object:
    run = await call.engine.state(await find_run(call.engine, params.run))
    instance = find_instance(run, params.node)
    value = run.plan.config.limits.admit(params.data, "the push")
    if pushes.is_new(instance, params.attempt, value):
        runner = call.engine.runners[run.id]
        if (schema := instance.step.policy.schema) is not None:
            await runner.surroundings.evaluator.check(schema, value, "the result")
        if pushes.is_new(instance, params.attempt, value):  # the run has moved on in the meantime
            runner.record(instance.event(Kind.NODE_PUSHED, value))
    return {"run_id": run.id, "flow_id": run.plan.flow_id, "node_id": instance.step.id, "ok": True}
