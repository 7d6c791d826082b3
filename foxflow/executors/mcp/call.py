"""One call of a tool, and its answer as a result or an error."""

from mcp import Client
from mcp.types import CallToolResult, TextContent

from foxflow.executors.mcp.connection import connected
from foxflow.model.errors import FoxflowError, as_failure, suggest
from foxflow.model.mcp_server import McpServer
from foxflow.model.values import Json, Object, parse, shortened

_MESSAGE_WIDTH = 2000


async def call(name: str, server: McpServer, tool: str, arguments: Object, most_bytes: int) -> Json:
    try:
        async with connected(name, server, most_bytes) as client:
            if tool not in (offered := await _tools(client)):
                raise FoxflowError("ENOTFOUND", f"the MCP server {name!r} has no tool {tool!r}{suggest(tool, offered)}")
            answer = await client.call_tool(tool, arguments)
    except Exception as error:  # the SDK passes on whatever its transports and its validators raise
        raise _blamed(name, error) from error
    if answer.is_error:
        words = shortened(_text(answer) or "it gave no reason", _MESSAGE_WIDTH)
        raise FoxflowError("EEXEC", f"the tool {tool!r} of {name!r} failed: {words}", {"result": _result(answer)})
    return _result(answer)


async def _tools(client: Client) -> set[str]:
    names: set[str] = set()
    cursor, followed = None, set[str | None]()
    while cursor not in followed:
        followed.add(cursor)
        page = await client.list_tools(cursor=cursor)
        names.update(tool.name for tool in page.tools)
        cursor = page.next_cursor
    return names


def _result(answer: CallToolResult) -> Json:
    if answer.structured_content is not None:
        return answer.structured_content
    text = _text(answer)
    if not text and not all(isinstance(block, TextContent) for block in answer.content):
        return [block.model_dump(mode="json", by_alias=True, exclude_none=True) for block in answer.content]
    try:
        return parse(text, "the text")
    except FoxflowError:
        return text


def _text(answer: CallToolResult) -> str:
    return "\n".join(block.text for block in answer.content if isinstance(block, TextContent))


def _blamed(name: str, error: Exception) -> FoxflowError:
    while isinstance(error, ExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, FoxflowError):
        return error
    cause = as_failure(error)["message"] if isinstance(error, OSError) else str(error)
    words = shortened(cause or type(error).__name__, _MESSAGE_WIDTH)
    return FoxflowError("EEXEC", f"the call to the MCP server {name!r} failed: {words}")
