"""Commands that a flow runs around its steps."""

from dataclasses import dataclass
from typing import Annotated, Literal, TypeAlias

from pydantic import Field

from foxflow.model.language import Settings

Hook: TypeAlias = Literal["before_run", "after_run", "before_node", "after_node", "on_error", "on_gate"]

_Command: TypeAlias = Annotated[list[str] | str, Field(min_length=1)] | None


@dataclass(frozen=True)
class Hooks(Settings):
    """Each is an argv or a line of shell. Neither is a template: the event comes on stdin."""

    before_run: _Command = None
    after_run: _Command = None
    before_node: _Command = None
    after_node: _Command = None
    on_error: _Command = None
    on_gate: _Command = None
