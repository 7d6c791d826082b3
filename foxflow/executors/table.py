"""The kinds of node."""

from typing import Any

from foxflow.executors.agents.kind import AgentKind
from foxflow.executors.emit import EmitKind
from foxflow.executors.exec import ExecKind
from foxflow.executors.gate import GateKind
from foxflow.executors.kind import Kind
from foxflow.executors.mcp.kind import McpKind
from foxflow.executors.skill import SkillKind
from foxflow.executors.transform import TransformKind
from foxflow.executors.wait import WaitKind

KINDS: dict[str, Kind[Any]] = {
    "agent": AgentKind(),
    "emit": EmitKind(),
    "exec": ExecKind(),
    "gate": GateKind(),
    "mcp": McpKind(),
    "skill": SkillKind(),
    "transform": TransformKind(),
    "wait": WaitKind(),
}
