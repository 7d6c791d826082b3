"""The kinds of node."""

from typing import Any

from foxflow.executors.agents.kind import AgentKind
from foxflow.executors.exec import ExecKind
from foxflow.executors.kind import Kind
from foxflow.executors.skill import SkillKind
from foxflow.executors.transform import TransformKind

KINDS: dict[str, Kind[Any]] = {
    "agent": AgentKind(),
    "exec": ExecKind(),
    "skill": SkillKind(),
    "transform": TransformKind(),
}
