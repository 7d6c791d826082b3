"""Every tool. None answers a gate, supplies a node's result in advance of a run, or raises a budget."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from mcp import types

from foxflow.client.blocking import RpcClient
from foxflow.mcp import flows, runs
from foxflow.model.settings import load, type_adapter
from foxflow.model.values import Json, Object


@dataclass(frozen=True)
class Tool:
    """A function that a model may call."""

    handler: Callable[[RpcClient, Any], Mapping[str, Json]]
    """Its name and docstring are what a model reads, and its second argument's dataclass is the tool's arguments."""
    read_only: bool = True

    @property
    def name(self) -> str:
        return self.handler.__name__

    def listing(self) -> types.Tool:
        return types.Tool(
            name=self.name,
            description=inspect.getdoc(self.handler),
            input_schema=type_adapter(self._arguments_type).json_schema(),
            annotations=types.ToolAnnotations(read_only_hint=self.read_only, open_world_hint=not self.read_only),
        )

    def call(self, client: RpcClient, arguments: Object) -> Object:
        """Run the tool, blocking. An argument that it does not declare is refused, and never reaches the daemon."""
        return dict(self.handler(client, load(self._arguments_type, arguments, self.name)))

    @property
    def _arguments_type(self) -> type:
        arguments_type: type = self.handler.__annotations__["arguments"]
        return arguments_type


TOOLS = {
    tool.name: tool
    for tool in (
        Tool(flows.list_flows),
        Tool(flows.show_flow),
        Tool(flows.validate_flow),
        Tool(flows.start_flow, read_only=False),
        Tool(runs.list_runs),
        Tool(runs.get_status),
        Tool(runs.get_report),
        Tool(runs.wait_for_run),
        Tool(runs.get_logs),
        Tool(runs.get_result),
        Tool(runs.get_changes),
        Tool(runs.push_output, read_only=False),
    )
}
