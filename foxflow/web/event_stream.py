"""Server-sent events. Each is one line of JSON, so nothing in it can end the event or begin another."""

import asyncio
import json
from collections.abc import Awaitable, Callable

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from foxflow.model.concurrency import race
from foxflow.model.errors import logged_failure
from foxflow.model.values import Object

Emit = Callable[[Object], Awaitable[None]]


class EventStream(Response):
    """A response that sends a producer's events until the producer ends, the browser leaves or the server closes.

    When the producer ends, a last event tells the browser not to reconnect.
    """

    def __init__(self, produce: Callable[[Emit], Awaitable[None]], closing: asyncio.Event) -> None:
        super().__init__()
        self._produce = produce
        self._closing = closing

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def emit(event: Object) -> None:
            id_line = f"id: {event['version']}\n" if "version" in event else ""
            body = f"{id_line}data: {json.dumps(event)}\n\n".encode()
            await send({"type": "http.response.body", "body": body, "more_body": True})

        async def produce() -> None:
            try:
                await self._produce(emit)
            except Exception as error:
                await emit({"end": True, "error": logged_failure(error, describe_request(scope))["message"]})
            else:
                await emit({"end": True})

        async def wait_for_disconnect() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass

        await send({"type": "http.response.start", "status": 200, "headers": [(b"content-type", b"text/event-stream")]})
        await race(produce(), wait_for_disconnect(), self._closing.wait())
        await send({"type": "http.response.body"})


def describe_request(scope: Scope) -> str:
    """Say what the server is doing, for the log. The query is left out, since it may hold the token."""
    return f"serving the page's {scope['method']} {scope['path']!r}"
