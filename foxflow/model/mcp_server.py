"""`[mcp.NAME]` in `foxflow.toml`: how to reach an MCP server.

A run stores its settings, so a `${NAME}` is filled in only by the process that makes the call.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from foxflow.model.errors import FoxflowError
from foxflow.model.language import Settings
from foxflow.model.settings import split_command

_VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")


@dataclass(frozen=True)
class McpServer(Settings):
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
        """Raises unless every variable that it refers to is among these."""
        texts = (self.command or "", self.url or "", *self.env.values(), *self.headers.values())
        if unset := sorted({each for text in texts for each in _VARIABLE.findall(text)} - variables.keys()):
            raise FoxflowError("EARG", f"the MCP server {name!r} needs {', '.join(unset)} to be set in the environment")


def expand_variables(text: str, variables: Mapping[str, str]) -> str:
    return _VARIABLE.sub(lambda found: variables[found[1]], text)
