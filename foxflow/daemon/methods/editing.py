"""`flow.add_node`, `flow.add_edge`, `flow.remove_node` and `flow.remove_edge`. Open runs keep the flow as it was."""

from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field
from ulid import ULID

from foxflow.daemon.method import Call, Env, plan_context
from foxflow.daemon.methods.flows import edge_data, node_data
from foxflow.daemon.methods.lookup import OfFlow
from foxflow.engine.planning.planner import check_alone
from foxflow.engine.planning.validation import check_edge, inspect
from foxflow.model.errors import FoxflowError
from foxflow.model.flow import Edge, EdgeTrigger, Node
from foxflow.model.graph import find_cycle
from foxflow.model.settings import validation_error
from foxflow.model.values import Object
from foxflow.transforms.evaluator import Evaluator


@dataclass(frozen=True)
class AddNode(OfFlow):
    label: str
    kind: str
    config: Object = field(default_factory=dict)
    env: Env = None


@dataclass(frozen=True)
class AddEdge(OfFlow):
    source: Annotated[str, Field(alias="from")]
    to: str
    trigger: EdgeTrigger = "ok"
    condition: str | None = None
    transform: str | None = None
    transform_config: Object | None = None


@dataclass(frozen=True)
class RemoveNode(OfFlow):
    node: str


@dataclass(frozen=True)
class RemoveEdge(OfFlow):
    edge: str


async def add_node(call: Call, params: AddNode) -> Object:
    flows, context = call.engine.flows, plan_context(call.engine.workspace, params.env)
    flow = await flows.get(params.flow)
    definition = await flows.definition(flow)
    if any(node.label == params.label for node in definition.nodes):
        raise FoxflowError("EALREADY", f"the flow {flow.name!r} already has a node labelled {params.label!r}")
    node = Node(str(ULID()), params.label, params.kind, context.config.limits.check(params.config, "the config"))
    if problems := await check_alone(node, definition, context, Evaluator(call.engine.pool, context.config.limits)):
        raise validation_error(problems, f"node {node.label!r}")
    flows.add_node(flows.touch(flow), node)
    return node_data(flow, node)


async def add_edge(call: Call, params: AddEdge) -> Object:
    flows = call.engine.flows
    flow = await flows.get(params.flow)
    definition = await flows.definition(flow)
    source, target = definition.node(params.source), definition.node(params.to)
    how = (params.trigger, params.condition, params.transform, params.transform_config)
    edge = Edge(str(ULID()), source.label, target.label, *how)
    subject = f"edge from {edge.source!r} to {edge.target!r}"
    if any((each.source, each.target) == (edge.source, edge.target) for each in definition.edges):
        raise FoxflowError("EALREADY", f"there is already an {subject}")
    if cycle := find_cycle([*definition.edges, edge]):
        raise FoxflowError("ECYCLE", f"an {subject} would close a cycle: {' -> '.join(cycle)}", {"cycle": cycle})
    checked = check_edge(edge)
    await inspect(Evaluator(call.engine.pool, plan_context(call.engine.workspace, None).config.limits), [checked])
    if checked.problems:
        raise validation_error(checked.problems, f"the {subject}")
    flows.add_edge(flows.touch(flow), edge)
    return edge_data(flow, edge, {source.label: source.id, target.label: target.id})


async def remove_node(call: Call, params: RemoveNode) -> Object:
    flows = call.engine.flows
    flow = await flows.get(params.flow)
    node = (await flows.definition(flow)).node(params.node)
    flows.remove_node(flows.touch(flow), node)
    return {"node_id": node.id, "label": node.label, "removed": True}


async def remove_edge(call: Call, params: RemoveEdge) -> Object:
    flows = call.engine.flows
    flow = await flows.get(params.flow)
    edge = next((edge for edge in (await flows.definition(flow)).edges if edge.id == params.edge), None)
    if edge is None:
        raise FoxflowError("ENOTFOUND", f"no edge {params.edge!r}; `foxflow flow show` lists the ids of the edges")
    flows.remove_edge(flows.touch(flow), edge)
    return {"edge_id": edge.id, "removed": True}
