"""`flow.create`, `flow.list`, `flow.show` and `flow.delete`."""

import time
from dataclasses import dataclass

from ulid import ULID

from foxflow.daemon.method import Call
from foxflow.daemon.methods.lookup import Nothing, OfFlow, flow_state
from foxflow.engine.engine import Engine
from foxflow.executors.process import remove_recordings
from foxflow.model.envelope import timestamp
from foxflow.model.errors import FoxflowError
from foxflow.model.flow import SKILL_FLOW_PREFIX, Definition, Edge, Flow, FlowSettings, Node, name_problem
from foxflow.model.language import Settings
from foxflow.model.settings import load
from foxflow.model.values import Object


@dataclass(frozen=True)
class Create(Settings):
    name: str
    description: str = ""
    max_parallel: int | None = None


async def create(call: Call, params: Create) -> Object:
    settings = {} if params.max_parallel is None else {"max_parallel": params.max_parallel}
    load(FlowSettings, settings)
    if fault := name_problem(params.name):
        raise FoxflowError("EARG", fault)
    if await call.engine.flows.find(params.name):
        raise FoxflowError("EALREADY", f"a flow named {params.name!r} already exists")
    flow = new_flow(params.name, params.description)
    return flow_data(call.engine, call.engine.flows.put(flow, Definition(settings=settings)), "draft")


async def list_flows(call: Call, params: Nothing) -> Object:
    engine = call.engine
    flows = [flow for flow in await engine.flows.all() if not flow.name.startswith(SKILL_FLOW_PREFIX)]
    return {"flows": [flow_data(engine, flow, await flow_state(engine, flow.id)) for flow in flows]}


async def show(call: Call, params: OfFlow) -> Object:
    flow = await call.engine.flows.get(params.flow)
    definition = await call.engine.flows.definition(flow)
    ids = {node.label: node.id for node in definition.nodes}
    return {
        **flow_data(call.engine, flow, await flow_state(call.engine, flow.id)),
        "settings": definition.settings,
        "nodes": [node_data(flow, node) for node in definition.nodes],
        "edges": [edge_data(flow, edge, ids) for edge in definition.edges],
    }


async def delete(call: Call, params: OfFlow) -> Object:
    flow = await call.engine.flows.get(params.flow)
    runs = await call.engine.journal.summaries(flow.id)
    if any(run.ended_at is None for run in runs):
        raise FoxflowError("ESTATE", f"the flow {flow.name!r} has a run open; end it first with `foxflow flow stop`")
    call.engine.flows.delete(flow)
    call.engine.database.after_commit(lambda: remove_recordings(call.engine.workspace, [run.id for run in runs]))
    return {"id": flow.id, "name": flow.name, "deleted": True}


def new_flow(name: str, description: str = "") -> Flow:
    now = time.time()
    return Flow(str(ULID()), name, description, now, now)


def flow_data(engine: Engine, flow: Flow, state: str) -> Object:
    return {
        "id": flow.id,
        "name": flow.name,
        "state": state,
        "workspace": engine.workspace.root,
        "description": flow.description,
        "created_at": timestamp(flow.created_at),
        "updated_at": timestamp(flow.updated_at),
    }


def node_data(flow: Flow, node: Node) -> Object:
    return {"id": node.id, "flow_id": flow.id, "label": node.label, "kind": node.kind, "config": node.config}


def edge_data(flow: Flow, edge: Edge, ids: dict[str, str]) -> Object:
    return {
        "id": edge.id,
        "flow_id": flow.id,
        "from": edge.source,
        "to": edge.target,
        "from_node_id": ids[edge.source],
        "to_node_id": ids[edge.target],
        "trigger": edge.trigger,
        "condition": edge.condition,
        "transform": edge.transform,
        "transform_config": edge.transform_config,
    }
