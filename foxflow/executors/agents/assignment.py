"""Everything that `foxflow agent` is told but its prompt. The adapter writes one; by hand, the options make one."""

from dataclasses import dataclass, field

from foxflow.executors.agents.controls import Controls
from foxflow.executors.agents.prefix import Prefix
from foxflow.model.config import Level
from foxflow.model.mcp_server import McpServer
from foxflow.model.values import Object


@dataclass(frozen=True, kw_only=True)
class Assignment(Controls):
    model: str | None = None
    permissions: Level = "edit"
    allow: list[Prefix] = field(default_factory=list)
    project: str | None = None
    """Where skills and roles are looked up, if not in the workspace."""
    session: str | None = None
    schema: Object | bool | None = None
    pushes: bool = False
    """Its result goes to the attempt that its environment names."""
    mailbox: str | None = None
    """How a push gets out of the sandbox."""
    mcp: dict[str, McpServer] = field(default_factory=dict)
    hook_timeout: float
    secrets: list[str] = field(default_factory=list)
    """The variables that the flow declares secret."""
