"""`flow.output`: an agent's push."""

from dataclasses import dataclass

from foxflow.daemon.method import Call
from foxflow.daemon.methods.lookup import OfRun, find_run
from foxflow.engine.runtime.push import push
from foxflow.model.values import Json
from foxflow.transforms.evaluator import Evaluator


@dataclass(frozen=True)
class Output(OfRun):
    node: str
    data: Json
    attempt: str | None = None


async def output(call: Call, params: Output) -> Json:
    """A run that has ended takes nothing new, so it needs no runner."""
    engine = call.engine
    run = await engine.state(await find_run(engine, params.run))
    evaluator = Evaluator(engine.pool, run.plan.config.limits)
    return await push(
        run, params.node, params.attempt, params.data, evaluator, lambda event: engine.runners[run.id].record(event)
    )
