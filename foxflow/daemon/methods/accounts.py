"""`flow.diff` and `flow.cost`."""

import time
from dataclasses import dataclass

from foxflow.daemon.method import Call
from foxflow.daemon.methods.lookup import OfRun, find_run
from foxflow.engine.engine import Engine
from foxflow.engine.scheduler.state import Run
from foxflow.engine.views import cost as costs
from foxflow.engine.views import diff as diffs
from foxflow.model.language import Settings
from foxflow.model.values import Json, Object


@dataclass(frozen=True)
class Diff(Settings):
    a: str
    b: str


async def diff(call: Call, params: Diff) -> Object:
    engine = call.engine
    a, b = [await engine.state(await find_run(engine, name)) for name in (params.a, params.b)]
    return diffs.diff(a, b, (await _output(engine, a), await _output(engine, b)), time.time())


async def cost(call: Call, params: OfRun) -> Object:
    return costs.cost(await call.engine.state(await find_run(call.engine, params.run)))


async def _output(engine: Engine, run: Run) -> Json:
    if run.ended_at is None:
        return None
    await engine.database.committed()
    return (await engine.journal.last_event(run.id)).value
