"""`[mcp.NAME]` in `foxflow.toml`: how to reach an MCP server.

A run stores its settings, so a `${NAME}` is filled in only by the process that makes the call.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from foxflow.model.errors import FoxflowError
from foxflow.model.language import Settings
from foxflow.model.settings import split_command
from foxflow.model.values import Object

_VARIABLE = re.compile(r"\$\{(?P<name>[A-Za-z_][A-Za-z0-9_]*)(?::-(?P<default>[^}]*))?\}")


@dataclass(frozen=True)
class McpServer(Settings):
    """An `[mcp.NAME]` table: a command to start, or a URL to call."""

    command: str | None = None
    env: dict[str, str] = field(default_factory=dict)
    url: str | None = None
    headers: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if (self.command is None) == (self.url is None):
            raise ValueError("give either `command`, for stdio, or `url`, for streamable HTTP")
        if self.url is None and self.headers:
            raise ValueError("`headers` goes with `url`, not with `command`")
        if self.command is None and self.env:
            raise ValueError("`env` goes with `command`, not with `url`")
        if self.command is not None:
            split_command(self.command)
        if self.url is not None and not self.url.startswith(("http://", "https://", "${")):
            raise ValueError("`url` should begin with http:// or https://")

    def ensure_set(self, name: str, variables: Mapping[str, str]) -> None:
        """Raise unless every variable that the server's settings refer to is among these, or has a default."""
        texts = (self.command or "", self.url or "", *self.env.values(), *self.headers.values())
        needed = {found["name"] for text in texts for found in _VARIABLE.finditer(text) if found["default"] is None}
        if unset := sorted(needed - variables.keys()):
            raise FoxflowError("EARG", f"the MCP server {name!r} needs {', '.join(unset)} to be set in the environment")


@dataclass(frozen=True, kw_only=True)
class ToolRequest:
    """One call of a server's tool, as an `mcp` node hands it to the program that makes it."""

    name: str
    """The server's name in `foxflow.toml`."""
    server: McpServer
    tool: str
    arguments: Object
    most_bytes: int
    """The largest answer that is read."""


def expand_variables(text: str, variables: Mapping[str, str]) -> str:
    """Replace each `${NAME}` with its value. `${NAME:-default}` gives the default if that is unset or empty."""
    return _VARIABLE.sub(lambda found: variables.get(found["name"]) or found["default"] or "", text)
