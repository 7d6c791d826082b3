"""The tools, served on stdio."""

import json
import os
from contextlib import suppress
from functools import partial
from typing import Any

import anyio
from mcp import types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from foxflow import __version__
from foxflow.client.blocking import RpcClient
from foxflow.engine.run_directory import directory_for, root_of
from foxflow.mcp.registry import TOOLS
from foxflow.mcp.truncation import truncated
from foxflow.model.errors import FoxflowError, logged_failure, suggest
from foxflow.model.values import Object, encode, replace_surrogates
from foxflow.model.workspace import Workspace

_INSTRUCTIONS = """\
foxflow runs flows: graphs of coding agents, commands and approval gates, written as YAML files.
The usual order is validate_flow, start_flow, wait_for_run until its outcome is `ended`, then get_result.
A failure is {"error": {code, message, details}}. A reply that was cut to fit has `truncated`.
A gate is a question for a person: pass it on, and never answer it or work round it yourself."""


def serve(workspace: Workspace) -> None:
    """Serve the tools until stdin closes. Runs belong to the daemon, and go on."""
    started_in = os.getcwd()
    # A model knows where its workspace or worktree is, but not where its client started this process.
    os.chdir(workspace.root)
    with suppress(FoxflowError):  # its state is missing, as each tool will say
        os.chdir(root_of(workspace, anyio.run(directory_for, workspace, started_in)))
    anyio.run(_serve, RpcClient(workspace))


async def _serve(client: RpcClient) -> None:
    server = Server(
        "foxflow",
        version=__version__,
        instructions=_INSTRUCTIONS,
        on_list_tools=_list_tools,
        on_call_tool=partial(_call_tool, client),
    )
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


async def _list_tools(
    context: ServerRequestContext[Any], params: types.PaginatedRequestParams | None
) -> types.ListToolsResult:
    return types.ListToolsResult(tools=[tool.listing() for tool in TOOLS.values()])


async def _call_tool(
    client: RpcClient, context: ServerRequestContext[Any], params: types.CallToolRequestParams
) -> types.CallToolResult:
    """Run a tool on a thread of its own, so that one that waits holds up no other."""
    answer = partial(_answer, client, params.name, params.arguments or {})
    return await anyio.to_thread.run_sync(answer, abandon_on_cancel=True)


def _answer(client: RpcClient, name: str, arguments: Object) -> types.CallToolResult:
    try:
        if name not in TOOLS:
            raise FoxflowError("ENOTFOUND", f"no tool {name!r}{suggest(name, TOOLS)}")
        return _reply(TOOLS[name].call(client, arguments), is_error=False)
    except Exception as error:
        return _reply({"error": logged_failure(error, f"running the tool {name}")}, is_error=True)


def _reply(data: Object, *, is_error: bool) -> types.CallToolResult:
    text = replace_surrogates(encode(truncated(data)))
    content: list[types.ContentBlock] = [types.TextContent(text=text)]
    return types.CallToolResult(content=content, structured_content=json.loads(text), is_error=is_error)
