"""`flow.retry` and `flow.fork`: new runs that begin from an old one."""

from dataclasses import dataclass, field, replace
from typing import Annotated

from pydantic import Field
from ulid import ULID

from foxflow.daemon.method import Call, Env, plan_context
from foxflow.daemon.methods import start
from foxflow.daemon.methods.lookup import OfRun, find_run
from foxflow.daemon.methods.results import Wait, wait
from foxflow.engine.engine import Engine
from foxflow.engine.scheduler.state import Run
from foxflow.engine.views.dry_run import dry_run
from foxflow.model.errors import FoxflowError
from foxflow.model.values import Object
from foxflow.transforms.evaluator import Evaluator


@dataclass(frozen=True)
class Retry(OfRun):
    budget: Object | None = None
    concurrent: bool = False
    wait: bool = False
    env: Env = None


@dataclass(frozen=True, kw_only=True)
class Fork(start.Starting):
    run: str
    again: Annotated[list[str], Field(alias="from")] = field(default_factory=list)
    set: Object = field(default_factory=dict)
    dry_run: bool = False
    wait: bool = False


async def retry(call: Call, params: Retry) -> Object:
    """On the definition, the inputs and the mocks that the run had, and with the caller's environment."""
    engine, earlier = call.engine, await _ended(call.engine, params.run, "retried")
    flow = await engine.flows.get(earlier.plan.flow_id)
    start.ensure_room(engine, flow, await engine.flows.settings(flow), concurrent=params.concurrent)
    context, before = plan_context(engine.workspace, params.env), earlier.plan
    reuse = replace(before.reuse, retried=[earlier.id, *before.reuse.retried])
    config = replace(context.config, agent=before.config.agent)  # a limit may be what it failed on
    plan = replace(before, reuse=reuse, config=config, budget=start.budget_of(params.budget, earlier.budget))
    return start.started(await engine.start(str(ULID()), plan, earlier.root.data, context.env))


async def fork(call: Call, params: Fork) -> Object:
    """On the flow's current definition. The inputs, the agent and the mocks are the run's, unless others are given."""
    engine, earlier = call.engine, await _ended(call.engine, params.run, "forked")
    flow = await engine.flows.get(earlier.plan.flow_id)
    before = earlier.plan
    start.ensure_room(engine, flow, await engine.flows.settings(flow), concurrent=params.concurrent or params.dry_run)
    reuse = replace(await start.reuse_for(engine, params), origin=earlier.id, again=params.again, given=params.set)
    if not reuse.is_mocked:
        reuse = replace(reuse, mocks=before.reuse.mocks, replay=before.reuse.replay, mocks_only=before.reuse.mocks_only)
    context = start.site_for(engine, params, reuse, before.config.agent)
    plan = await engine.plans.plan(flow, context, Evaluator(engine.pool, context.config.limits))
    plan, inputs = await start.equip(engine, plan, reuse, params, earlier.root.data)
    if params.dry_run:
        nodes = await dry_run(plan, inputs, engine.run_context(str(ULID()), plan, context.env), engine.journal)
        return {"id": flow.id, "origin": earlier.id, "dry_run": True, "nodes": nodes}
    return start.started(await engine.start(str(ULID()), plan, inputs, context.env))


async def then_wait(call: Call, params: Retry | Fork, begun: Object) -> Object:
    return await wait(call, Wait(begun["run_id"])) if params.wait and "run_id" in begun else begun


async def _ended(engine: Engine, name: str, participle: str) -> Run:
    run = await engine.state(await find_run(engine, name))
    if run.ended_at is None:
        raise FoxflowError("ESTATE", f"the run {run.id} is {run.state}, and can be {participle} only once it has ended")
    return run
