"""`flow.start`: a new run, or a paused one resumed."""

import os
from dataclasses import asdict, dataclass, field, replace

from ulid import ULID

from foxflow.daemon.method import Call, Env, plan_context
from foxflow.daemon.methods.lookup import find_run
from foxflow.daemon.methods.results import Wait, wait
from foxflow.engine.engine import Engine
from foxflow.engine.plan import Plan, Reuse
from foxflow.engine.planning import inputs
from foxflow.engine.reuse.checks import check_reuse
from foxflow.engine.runtime.runner import Runner
from foxflow.executors.kind import PlanContext
from foxflow.model.budget import Budget
from foxflow.model.cluster import ClusterSettings
from foxflow.model.errors import FoxflowError
from foxflow.model.flow import Flow, FlowSettings
from foxflow.model.hub import HubSettings
from foxflow.model.language import Settings
from foxflow.model.settings import load
from foxflow.model.values import Json, Object
from foxflow.transforms.evaluator import Evaluator

_OMITTED = object()


@dataclass(frozen=True, kw_only=True)
class Starting(Settings):
    """What every method that begins a run takes."""

    input: Json = field(default_factory=lambda: _OMITTED)
    assign: dict[str, str] = field(default_factory=dict)
    """Inputs as they were typed after `-i`."""
    agent: str | None = None
    budget: Object | None = None
    mocks: Object | str | None = None
    """Results by node, or a run to replay."""
    mocks_only: bool = False
    no_cache: bool = False
    local: bool = False
    """Use the workspace's database as the hub, and send nothing to a worker, whatever is configured."""
    concurrent: bool = False
    env: Env = None


@dataclass(frozen=True, kw_only=True)
class Start(Starting):
    flow: str
    wait: bool = False
    resume: bool = True
    """Without this, a paused run stays paused, and counts against `concurrency`."""


async def start(call: Call, params: Start) -> Object:
    engine = call.engine
    if params.flow in engine.runners:
        return await _resume(engine, [engine.runners[params.flow]], params)
    flow = await engine.flows.get(params.flow)
    runners = [] if params.concurrent else engine.runners_of(flow.id)
    if params.resume and any(map(_resumable, runners)):
        return await _resume(engine, runners, params)
    ensure_room(engine, flow, await engine.flows.settings(flow), concurrent=params.concurrent)
    context = site_for(engine, params, reuse := await reuse_for(engine, params))
    plan = await engine.plans.plan(flow, context, Evaluator(engine.pool, context.config.limits))
    return started(await engine.start(str(ULID()), *await equip(engine, plan, reuse, params, {}), context.env))


def ensure_room(engine: Engine, flow: Flow, settings: Object, *, concurrent: bool) -> None:
    runners = [] if concurrent else engine.runners_of(flow.id)
    if len(runners) >= load(FlowSettings, settings).concurrency:
        run = runners[-1].run
        first = "resume it with `foxflow flow start`" if _resumable(runners[-1]) else "wait for it"
        message = f"the flow {flow.name!r} is already {run.state}, as {run.id}"
        details = {"open_runs": [runner.run.id for runner in runners]}
        raise FoxflowError("EALREADY", f"{message}; {first}, stop it, or pass --concurrent", details)


async def reuse_for(engine: Engine, params: Starting) -> Reuse:
    reuse = Reuse(mocks_only=params.mocks_only, no_cache=params.no_cache)
    if isinstance(params.mocks, str):
        return replace(reuse, replay=await find_run(engine, params.mocks))
    return replace(reuse, mocks=params.mocks or {})


def site_for(engine: Engine, params: Starting, reuse: Reuse, usual_agent: str | None = None) -> PlanContext:
    labels = {name.rpartition("/")[2].partition(".")[0] for name in reuse.mocks}
    context = plan_context(engine.workspace, params.env, params.agent or usual_agent, starting=True)
    if params.local:
        context = replace(
            context, config=replace(context.config, events=HubSettings(), cluster=ClusterSettings(local=True))
        )
    return replace(context, is_mocked=lambda label: bool(reuse.replay or reuse.mocks_only) or label in labels)


async def equip(engine: Engine, plan: Plan, reuse: Reuse, params: Starting, usual_inputs: Json) -> tuple[Plan, Json]:
    """The plan with this run's own options, and its inputs."""
    limits, declared = plan.config.limits, plan.graph.inputs
    evaluator = Evaluator(engine.pool, limits)
    if declared is not None and isinstance(usual_inputs, dict):
        usual_inputs = {name: value for name, value in usual_inputs.items() if name in declared}
    given = inputs.parse_inputs(usual_inputs if params.input is _OMITTED else params.input, params.assign, declared)
    limits.check([reuse.mocks, reuse.given], "--mocks or --set")
    plan = replace(plan, reuse=reuse, budget=budget_of(params.budget, plan.budget))
    await check_reuse(plan, evaluator)
    return plan, await inputs.complete_inputs(limits.check(given, "the input"), declared, evaluator)


def budget_of(given: Object | None, usual: Budget | None) -> Budget | None:
    """A limit that is not given stays as it was."""
    return usual if given is None else load(Budget, (asdict(usual) if usual else {}) | given, "--budget")


async def then_wait(call: Call, params: Start, begun: Object) -> Object:
    return await wait(call, Wait(begun["run_id"])) if params.wait else begun


def _resumable(runner: Runner) -> bool:
    return runner.run.state == "paused" and not runner.run.halt


async def _resume(engine: Engine, runners: list[Runner], params: Start) -> Object:
    paused = list(filter(_resumable, runners))
    if not paused:
        raise FoxflowError("EALREADY", f"the run {params.flow} is not paused, so there is nothing to resume")
    if params.input not in (_OMITTED, {}) or params.assign or params.agent or params.mocks is not None:
        remedy = "resume it without them, stop it, or pass --concurrent for a new run"
        raise FoxflowError("ESTATE", f"the paused run {paused[-1].run.id} keeps its inputs, agent and mocks; {remedy}")
    budgets = {runner: budget_of(params.budget, runner.run.budget) for runner in paused}
    for runner, budget in budgets.items():
        if budget and (spent := budget.reached(runner.run.usage)):
            raise FoxflowError("ELIMIT", f"the run {runner.run.id} has spent {spent}; go on with a higher --budget")
    await engine.resume(budgets, os.environ if params.env is None else params.env)
    return started(paused[-1])


def started(runner: Runner) -> Object:
    return {"id": runner.run.plan.flow_id, "state": "running", "run_id": runner.run.id}
