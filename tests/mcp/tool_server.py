"""A server built with the official SDK: on stdio, or with `http` on a loopback port that it prints."""

import os
import socket
import sys
import time
from pathlib import Path

import uvicorn
from mcp.server.mcpserver import Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from starlette.responses import Response

TOKEN = "made-up-token"
server = MCPServer("tools", log_level="ERROR")


@server.tool()
def add_note(text: str) -> dict[str, str]:
    return {"text": text, "owner": os.environ["NOTES_OWNER"]}


@server.tool()
def open_ticket(text: str, owner: str) -> dict[str, str]:
    return {"ticket": f"{text}, for {owner}"}


@server.tool(structured_output=False)
def say(text: str, times: int = 1) -> str:
    return text * times


@server.tool(structured_output=False)
def draw() -> Image:
    return Image(data=b"dots", format="png")


@server.tool()
def refuse() -> str:
    raise ToolError("out of paper")


@server.tool()
def crash() -> str:
    print("the disk is on fire", file=sys.stderr, flush=True)
    os._exit(3)


@server.tool()
def hold() -> dict[str, int]:
    with open("calls", "a") as calls:
        print(os.getpid(), file=calls)
    while not Path("go").exists():
        time.sleep(0.02)
    return {"pid": os.getpid()}


def serve_http():
    app = server.streamable_http_app()

    async def guarded(scope, receive, send):
        is_admitted = scope["type"] != "http" or (b"authorization", f"Bearer {TOKEN}".encode()) in scope["headers"]
        await (app if is_admitted else Response(status_code=401))(scope, receive, send)

    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(guarded, log_level="error")).run([listener])


if __name__ == "__main__":
    serve_http() if "http" in sys.argv else server.run()
