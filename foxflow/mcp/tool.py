"""What a tool is."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mcp import types

from foxflow.client.blocking import RpcClient
from foxflow.model.settings import load, type_adapter
from foxflow.model.values import Object


@dataclass(frozen=True)
class Tool:
    handler: Callable[[RpcClient, Any], Object]
    """Its name and docstring are what a model reads, and its second argument's dataclass is the tool's arguments."""
    read_only: bool = True

    @property
    def name(self) -> str:
        return self.handler.__name__

    def listing(self) -> types.Tool:
        return types.Tool(
            name=self.name,
            description=inspect.getdoc(self.handler),
            input_schema=type_adapter(self._shape).json_schema(),
            annotations=types.ToolAnnotations(read_only_hint=self.read_only, open_world_hint=not self.read_only),
        )

    def call(self, client: RpcClient, arguments: Object) -> Object:
        """Blocks. An argument that the tool does not declare is refused, and so never reaches the daemon."""
        return self.handler(client, load(self._shape, arguments, self.name))

    @property
    def _shape(self) -> type:
        shape: type = self.handler.__annotations__["arguments"]
        return shape
