"""The keys of an `agent` node that reach inside the tool loop, and so are only for an agent whose loop is foxflow's."""

from dataclasses import dataclass, fields
from typing import Annotated, Literal, TypeAlias

from pydantic import Field, PositiveInt

from foxflow.model.language import Language, Settings
from foxflow.model.values import Object

ToolName: TypeAlias = Literal[
    "read", "list", "search", "write", "edit", "shell", "skill", "run_skill", "mcp", "task", "ask"
]
_Command: TypeAlias = Annotated[list[str] | str, Field(min_length=1)]


@dataclass(frozen=True, kw_only=True)
class Controls(Settings):
    tools: list[ToolName] | None = None
    approval: Literal["deny", "ask"] = "deny"
    sandbox: bool = False
    before_tool: Annotated[_Command | None, Language.LITERAL] = None
    after_tool: Annotated[_Command | None, Language.LITERAL] = None
    context: bool = False
    context_window: PositiveInt | None = None
    max_turns: PositiveInt = 200


def controls_in(keys: Object) -> Object:
    """Those of a node's keys that are controls, and ask for anything but the default."""
    return {
        each.name: keys[each.name] for each in fields(Controls) if keys.get(each.name, each.default) != each.default
    }
