"""`flow.start`: a new run, or a paused one resumed."""

from dataclasses import dataclass, field

from ulid import ULID

from foxflow.daemon.method import Call, Env, site_of
from foxflow.daemon.methods.lookup import OfFlow
from foxflow.daemon.methods.results import Wait, wait
from foxflow.engine.planning import make_plan
from foxflow.engine.runner import Runner
from foxflow.model.errors import FoxflowError
from foxflow.model.events import Event, Kind
from foxflow.model.flow import FlowSettings
from foxflow.model.settings import load
from foxflow.model.values import Json, Object
from foxflow.transforms.evaluator import Evaluator


@dataclass(frozen=True)
class Start(OfFlow):
    input: Json = field(default_factory=dict)
    assign: dict[str, str] = field(default_factory=dict)
    """Inputs as they were typed after `-i`."""
    agent: str | None = None
    concurrent: bool = False
    wait: bool = False
    env: Env = None


async def start(call: Call, params: Start) -> Object:
    engine = call.engine
    if params.flow in engine.runners:
        return _resume([engine.runners[params.flow]], params)
    flow = await engine.flows.get(params.flow)
    definition = await engine.flows.definition(flow)
    runners = [] if params.concurrent else engine.runners_of(flow.id)
    if any(map(_resumable, runners)):
        return _resume(runners, params)
    if len(runners) >= load(FlowSettings, definition.settings).concurrency:
        message = f"the flow {flow.name!r} is already running, as {runners[-1].run.id}"
        raise FoxflowError("EALREADY", f"{message}; wait for it, stop it, or pass --concurrent")
    site = site_of(engine.workspace, params.env, params.agent, starting=True)
    inputs = site.config.limits.admit(_inputs(params), "the input")
    plan = await make_plan(flow, definition, site, Evaluator(engine.pool, site.config.limits))
    return _started(await engine.start(str(ULID()), plan, inputs, site.env))


async def then_wait(call: Call, params: Start, started: Object) -> Object:
    return await wait(call, Wait(started["run_id"])) if params.wait else started


def _resumable(runner: Runner) -> bool:
    return runner.run.state == "paused" and not runner.run.halt


def _resume(runners: list[Runner], params: Start) -> Object:
    paused = list(filter(_resumable, runners))
    if not paused:
        raise FoxflowError("EALREADY", f"the run {params.flow} is not paused, so there is nothing to resume")
    if params.input != {} or params.assign or params.agent:
        remedy = "resume it without them, stop it, or pass --concurrent for a new run"
        raise FoxflowError("ESTATE", f"the paused run {paused[-1].run.id} keeps its inputs and its agent; {remedy}")
    for runner in paused:
        runner.record(Event(Kind.RUN_RESUMED))
    return _started(paused[-1])


def _inputs(params: Start) -> Json:
    if not params.assign:
        return params.input
    if not isinstance(params.input, dict):
        raise FoxflowError("EARG", "-i sets a key of the input, so --input has to be an object")
    return params.input | params.assign


def _started(runner: Runner) -> Object:
    return {"id": runner.run.plan.flow_id, "state": "running", "run_id": runner.run.id}
