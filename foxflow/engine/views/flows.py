"""Stored flows, as `flow list` and `flow show` give them."""

from collections.abc import Mapping

from foxflow.model.envelope import timestamp
from foxflow.model.flow import Definition, Edge, Flow, Node
from foxflow.model.workspace import Workspace
from foxflow.protocol.fields import FlowState
from foxflow.protocol.flows import EdgeInfo, FlowDetail, FlowInfo, NodeInfo


def flow_info(flow: Flow, state: FlowState, workspace: Workspace) -> FlowInfo:
    return {
        "id": flow.id,
        "name": flow.name,
        "state": state,
        "workspace": workspace.root,
        "description": flow.description,
        "created_at": timestamp(flow.created_at),
        "updated_at": timestamp(flow.updated_at),
    }


def flow_detail(flow: Flow, definition: Definition, state: FlowState, workspace: Workspace) -> FlowDetail:
    node_ids = {node.label: node.id for node in definition.nodes}
    return {
        **flow_info(flow, state, workspace),
        "settings": definition.settings,
        "nodes": [node_info(flow, node) for node in definition.nodes],
        "edges": [edge_info(flow, edge, node_ids) for edge in definition.edges],
    }


def node_info(flow: Flow, node: Node) -> NodeInfo:
    return {"id": node.id, "flow_id": flow.id, "label": node.label, "kind": node.kind, "config": node.config}


def edge_info(flow: Flow, edge: Edge, node_ids: Mapping[str, str]) -> EdgeInfo:
    return {
        "id": edge.id,
        "flow_id": flow.id,
        "from": edge.source,
        "to": edge.target,
        "from_node_id": node_ids[edge.source],
        "to_node_id": node_ids[edge.target],
        "trigger": edge.trigger,
        "condition": edge.condition,
        "transform": edge.transform,
        "transform_config": edge.transform_config,
    }
