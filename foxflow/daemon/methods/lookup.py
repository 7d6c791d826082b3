"""What `FLOW` and `RUN` mean."""

from dataclasses import dataclass
from typing import Literal

from foxflow.engine.engine import Engine
from foxflow.engine.runtime.runner import Runner
from foxflow.model.errors import FoxflowError
from foxflow.model.language import Settings


@dataclass(frozen=True)
class Nothing(Settings):
    pass


@dataclass(frozen=True)
class OfFlow(Settings):
    flow: str


@dataclass(frozen=True)
class OfRun(Settings):
    run: str


async def find_run(engine: Engine, name: str) -> str:
    """The id of the run itself, or of a flow's latest."""
    if name in engine.runners or await engine.journal.summary(name):
        return name
    flow = await engine.flows.get(name, "run or flow")
    if latest := await engine.journal.summaries(flow.id, limit=1):
        return latest[0].id
    raise FoxflowError("ENOTFOUND", f"the flow {flow.name!r} has not run yet; `foxflow flow start` starts it")


async def find_open_runs(engine: Engine, name: str, verb: str) -> list[Runner]:
    """The run itself, or all of a flow's open ones. There is at least one."""
    if summary := await engine.journal.summary(name):
        runners = [runner for runner in engine.runners_of(summary.flow_id) if runner.run.id == name]
        subject = f"the run {name} has ended"
    else:
        flow = await engine.flows.get(name, "run or flow")
        runners = engine.runners_of(flow.id)
        subject = f"the flow {flow.name!r} is not running"
    if not runners:
        raise FoxflowError("ESTATE", f"{subject}, so there is nothing to {verb}")
    return runners


async def flow_state(engine: Engine, flow_id: str) -> Literal["draft", "running", "paused", "stopped"]:
    if runners := engine.runners_of(flow_id):
        return "running" if any(runner.run.state == "running" for runner in runners) else "paused"
    return "stopped" if await engine.journal.summaries(flow_id, limit=1) else "draft"
