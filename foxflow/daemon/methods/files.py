"""`run`, `validate`, `flow.apply` and `flow.export`: the methods on flow files."""

from dataclasses import dataclass, replace
from typing import Annotated, NamedTuple, TypeVar

from pydantic import Field
from ulid import ULID

from foxflow.daemon.method import Call, Env, plan_context
from foxflow.daemon.methods import start
from foxflow.daemon.methods.flows import flow_data, new_flow
from foxflow.daemon.methods.lookup import OfFlow, flow_state
from foxflow.daemon.methods.results import Wait, wait
from foxflow.engine.engine import Engine
from foxflow.engine.plan import Plan
from foxflow.engine.planning import flow_files
from foxflow.engine.planning.planner import make_plan
from foxflow.executors.kind import PlanContext
from foxflow.model.errors import FoxflowError
from foxflow.model.flow import Definition, Flow
from foxflow.model.flowfile.writing import as_document, as_yaml
from foxflow.model.language import Settings
from foxflow.model.values import Object, encode
from foxflow.transforms.evaluator import Evaluator

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Validate(Settings):
    files: Annotated[list[str], Field(min_length=1)] | None = None
    document: Object | None = None
    """What a flow file would hold, in place of one."""
    cwd: str | None = None
    """What a relative path starts from. The default is the workspace."""
    env: Env = None


@dataclass(frozen=True, kw_only=True)
class Apply(Settings):
    file: str | None = None
    document: Object | None = None
    cwd: str | None = None
    env: Env = None


@dataclass(frozen=True, kw_only=True)
class Run(start.Starting):
    file: str | None = None
    document: Object | None = None
    cwd: str | None = None
    detach: bool = False
    reuse: bool = False


async def validate(call: Call, params: Validate) -> Object:
    context = plan_context(call.engine.workspace, params.env)
    given = _either("files", params.files, params.document)
    return await flow_files.validate(
        given if isinstance(given, list) else [given], params.cwd, context, call.engine.pool
    )


async def apply(call: Call, params: Apply) -> Object:
    engine = call.engine
    staged = await _stage(engine, params, plan_context(engine.workspace, params.env))
    state = await flow_state(engine, staged.flow.id)
    flow = _store(engine, staged)
    call.triggers.store.put(flow.id, staged.definition.settings.get("triggers", []))
    return {**flow_data(engine, flow, state), "changed": staged.changed}


async def run(call: Call, params: Run) -> Object:
    """Nothing is stored unless the run can start."""
    engine, reuse = call.engine, await start.reuse_for(call.engine, params)
    context = start.site_for(engine, params, reuse)
    staged = await _stage(engine, params, context)
    start.ensure_room(engine, staged.flow, staged.definition.settings, concurrent=params.concurrent)
    ended = (
        (run.id for run in await engine.journal.summaries(staged.flow.id) if run.ended_at) if params.reuse else iter(())
    )
    plan, inputs = await start.equip(engine, staged.plan, replace(reuse, origin=next(ended, None)), params, {})
    _store(engine, staged)
    return start.started(await engine.start(str(ULID()), plan, inputs, context.env))


async def then_wait(call: Call, params: Run, started: Object) -> Object:
    return started if params.detach else await wait(call, Wait(started["run_id"]))


async def export(call: Call, params: OfFlow) -> Object:
    flow = await call.engine.flows.get(params.flow)
    return {"text": as_yaml(as_document(flow.name, flow.description, await call.engine.flows.definition(flow)))}


class _Staged(NamedTuple):
    flow: Flow
    definition: Definition
    plan: Plan
    changed: bool


def _either(key: str, named: T | None, document: Object | None) -> T | Object:
    if named is not None and document is None:
        return named
    if named is None and document is not None:
        return document
    raise FoxflowError("EARG", f"give one of `{key}` and `document`")


async def _stage(engine: Engine, params: Apply | Run, context: PlanContext) -> _Staged:
    file = await flow_files.read_file(_either("file", params.file, params.document), params.cwd, context)
    flow, definition, changed = new_flow(file.name, file.description), file.definition, True
    if (stored := await engine.flows.find(file.name)) and stored.name == file.name:
        before = await engine.flows.definition(stored)
        flow, definition = replace(stored, description=file.description), _with_ids_of(before, definition)
        old, new = (
            as_document(flow.name, stored.description, before),
            as_document(flow.name, flow.description, definition),
        )
        changed = encode(old) != encode(new)
    plan = await make_plan(flow, definition, context, Evaluator(engine.pool, context.config.limits), file)
    return _Staged(flow, definition, plan, changed)


def _store(engine: Engine, staged: _Staged) -> Flow:
    return engine.flows.put(staged.flow, staged.definition) if staged.changed else staged.flow


def _with_ids_of(before: Definition, now: Definition) -> Definition:
    """A node or an edge that stays keeps its id."""
    nodes = {node.label: node.id for node in before.nodes}
    edges = {(edge.source, edge.target): edge.id for edge in before.edges}
    return Definition(
        [replace(node, id=nodes.get(node.label, node.id)) for node in now.nodes],
        [replace(edge, id=edges.pop((edge.source, edge.target), edge.id)) for edge in now.edges],
        now.settings,
    )
