"""`flow.answer`: a person's answer to a gate, or to a running agent's question."""

from dataclasses import dataclass, field

from foxflow.daemon.method import Call
from foxflow.daemon.methods.lookup import OfRun, find_run
from foxflow.engine.addresses import find_work_instance
from foxflow.engine.scheduler import answers
from foxflow.model.errors import FoxflowError
from foxflow.model.events import EventType
from foxflow.model.values import Json, Object

_ABSENT = object()


@dataclass(frozen=True)
class Answer(OfRun):
    node: str
    approve: bool = False
    reject: bool = False
    data: Json = field(default_factory=lambda: _ABSENT)
    comment: str | None = None
    question: int | None = None
    """Which of an agent's questions it is for. Without this, the one that is open."""


async def answer(call: Call, params: Answer) -> Object:
    has_data = params.data is not _ABSENT
    if params.reject == (params.approve or has_data):
        raise FoxflowError("EARG", "give one of --approve, --reject and --data")
    run = await call.engine.state(await find_run(call.engine, params.run))
    gate = find_work_instance(run, params.node)
    attempt = answers.asker(gate, params.question)
    runner, schema, inquiry = call.engine.runners[run.id], attempt.question["schema"], attempt.inquiry
    unchanged = None if inquiry else gate.data
    value = run.plan.config.limits.check(params.data, "the answer") if has_data else unchanged
    if schema is not None and not params.reject:
        if not has_data:
            raise FoxflowError(
                "EARG", f"node {gate.address!r} asks for a value; give it with --data", {"schema": schema}
            )
        await runner.run_context.evaluator.check(schema, value, "the answer")
        answers.asker(gate, inquiry.number if inquiry else None)  # the run has moved on in the meantime
    facts = {"approved": not params.reject, "comment": params.comment}
    runner.record(gate.event(EventType.NODE_ANSWERED, None if params.reject else value, None, **facts))
    return {
        "run_id": run.id,
        "flow_id": run.plan.flow_id,
        "node_id": gate.step.id,
        "node": gate.address,
        "ok": True,
        **facts,
    }
