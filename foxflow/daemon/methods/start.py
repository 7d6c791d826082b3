"""`flow.start`: a new run, or a paused one resumed."""

import os
from dataclasses import dataclass, field

from ulid import ULID

from foxflow.daemon.method import Call, Env, site_of
from foxflow.daemon.methods.results import Wait, wait
from foxflow.engine import inputs
from foxflow.engine.engine import Engine
from foxflow.engine.plan import Plan
from foxflow.engine.planning import make_plan
from foxflow.engine.runner import Runner
from foxflow.model.errors import FoxflowError
from foxflow.model.flow import Definition, Flow, FlowSettings
from foxflow.model.language import Settings
from foxflow.model.settings import load
from foxflow.model.values import Json, Object
from foxflow.transforms.evaluator import Evaluator


@dataclass(frozen=True, kw_only=True)
class Starting(Settings):
    """What every method that begins a run takes."""

    input: Json = field(default_factory=dict)
    assign: dict[str, str] = field(default_factory=dict)
    """Inputs as they were typed after `-i`."""
    agent: str | None = None
    concurrent: bool = False
    env: Env = None


@dataclass(frozen=True, kw_only=True)
class Start(Starting):
    flow: str
    wait: bool = False


async def start(call: Call, params: Start) -> Object:
    engine = call.engine
    if params.flow in engine.runners:
        return await _resume(engine, [engine.runners[params.flow]], params)
    flow = await engine.flows.get(params.flow)
    definition = await engine.flows.definition(flow)
    runners = [] if params.concurrent else engine.runners_of(flow.id)
    if any(map(_resumable, runners)):
        return await _resume(engine, runners, params)
    ensure_room(engine, flow, definition, params)
    site = site_of(engine.workspace, params.env, params.agent, starting=True)
    plan = await make_plan(flow, definition, site, Evaluator(engine.pool, site.config.limits))
    return started(await engine.start(str(ULID()), plan, await inputs_for(engine, plan, params), site.env))


def ensure_room(engine: Engine, flow: Flow, definition: Definition, params: Starting) -> None:
    runners = [] if params.concurrent else engine.runners_of(flow.id)
    if len(runners) >= load(FlowSettings, definition.settings).concurrency:
        run = runners[-1].run
        first = "resume it with `foxflow flow start`" if _resumable(runners[-1]) else "wait for it"
        message = f"the flow {flow.name!r} is already {run.state}, as {run.id}"
        raise FoxflowError("EALREADY", f"{message}; {first}, stop it, or pass --concurrent")


async def inputs_for(engine: Engine, plan: Plan, params: Starting) -> Json:
    limits, declared = plan.config.limits, plan.graph.inputs
    given = limits.admit(inputs.assigned(params.input, params.assign, declared), "the input")
    return await inputs.completed(given, declared, Evaluator(engine.pool, limits))


async def then_wait(call: Call, params: Start, begun: Object) -> Object:
    return await wait(call, Wait(begun["run_id"])) if params.wait else begun


def _resumable(runner: Runner) -> bool:
    return runner.run.state == "paused" and not runner.run.halt


async def _resume(engine: Engine, runners: list[Runner], params: Start) -> Object:
    paused = list(filter(_resumable, runners))
    if not paused:
        raise FoxflowError("EALREADY", f"the run {params.flow} is not paused, so there is nothing to resume")
    if params.input != {} or params.assign or params.agent:
        remedy = "resume it without them, stop it, or pass --concurrent for a new run"
        raise FoxflowError("ESTATE", f"the paused run {paused[-1].run.id} keeps its inputs and its agent; {remedy}")
    await engine.resume(paused, os.environ if params.env is None else params.env)
    return started(paused[-1])


def started(runner: Runner) -> Object:
    return {"id": runner.run.plan.flow_id, "state": "running", "run_id": runner.run.id}
