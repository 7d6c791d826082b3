"""A session with a server, over stdio or streamable HTTP."""

import os
import shlex
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import Implementation

from foxflow import __version__
from foxflow.model.errors import FoxflowError
from foxflow.model.mcp_server import McpServer, expand_variables

_US = Implementation(name="foxflow", version=__version__)
_TIMEOUT = httpx2.Timeout(None, connect=30)
"""How long a tool may take is up to the node's `timeout`."""


@asynccontextmanager
async def connected(name: str, server: McpServer, most_bytes: int) -> AsyncIterator[Client]:
    """A server that is started here has ended by the end of the block."""
    server.ensure_set(name, os.environ)
    if server.url is None:
        program, *arguments = (expand_variables(word, os.environ) for word in shlex.split(server.command or ""))
        child = StdioServerParameters(command=program, args=arguments, env={**os.environ, **_filled(server.env)})
        async with Client(child, client_info=_US) as client:
            yield client
        return

    async def check_admission(response: httpx2.Response) -> None:
        """The SDK would report this without the status."""
        if response.request.method == "POST" and response.status_code in (401, 403):
            message = f"the MCP server {name!r} answered {response.status_code}; check its `headers`"
            raise FoxflowError("EEXEC", message, {"status": response.status_code})

    hooks = {"response": [check_admission]}
    async with httpx2.AsyncClient(headers=_filled(server.headers), timeout=_TIMEOUT, event_hooks=hooks) as http:
        url = expand_variables(server.url, os.environ)
        transport = streamable_http_client(url, http_client=http, max_sse_event_size=most_bytes)
        async with Client(transport, client_info=_US) as client:
            yield client


def _filled(table: Mapping[str, str]) -> dict[str, str]:
    return {key: expand_variables(text, os.environ) for key, text in table.items()}
