"""`skill.list` and `skill.run`."""

import os
from dataclasses import dataclass, field

from ulid import ULID

from foxflow.daemon.method import Call, Env, plan_context
from foxflow.daemon.methods.flows import new_flow
from foxflow.daemon.methods.results import Wait, wait
from foxflow.engine.planning.planner import make_plan
from foxflow.executors.skills.catalog import describe_skills, find_skill, home_of
from foxflow.model.errors import FoxflowError, RunError
from foxflow.model.flow import SKILL_FLOW_PREFIX, Definition, Node
from foxflow.model.language import Settings
from foxflow.model.values import Json, Object
from foxflow.transforms.evaluator import Evaluator


@dataclass(frozen=True)
class ListSkills(Settings):
    env: Env = None


@dataclass(frozen=True)
class RunSkill(Settings):
    name: str
    input: Json = field(default_factory=dict)
    env: Env = None


async def list_skills(call: Call, params: ListSkills) -> Object:
    return describe_skills(call.engine.workspace.root, os.environ if params.env is None else params.env)


async def run(call: Call, params: RunSkill) -> Object:
    engine, context = call.engine, plan_context(call.engine.workspace, params.env, starting=True)
    name = SKILL_FLOW_PREFIX + find_skill(params.name, context.workspace, home_of(context.env)).name
    inputs = context.config.limits.check(params.input, "the input")
    if (flow := await engine.flows.find(name)) is None:
        flow = engine.flows.put(new_flow(name), Definition())
    definition = Definition([Node(str(ULID()), "skill", "skill", {"skill": params.name})])
    plan = await make_plan(flow, definition, context, Evaluator(engine.pool, context.config.limits))
    return {"run_id": (await engine.start(str(ULID()), plan, inputs, context.env)).run.id}


async def then_wait(call: Call, params: RunSkill, started: Object) -> Json:
    try:
        return (await wait(call, Wait(started["run_id"])))["output"]
    except RunError as error:
        own = (await call.engine.state(started["run_id"])).root.nodes["skill"].error
        raise FoxflowError.of(own or error.failure) from None
