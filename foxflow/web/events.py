"""Server-sent events. Each is one line of JSON, so nothing in it can end the event or begin another."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from foxflow.model.errors import as_failure
from foxflow.model.values import Object

Emit = Callable[[Object], Awaitable[None]]


class EventStream(Response):
    """It ends with its producer, its reader or the server. After the first, it tells the reader not to come back."""

    def __init__(self, produce: Callable[[Emit], Awaitable[None]], closing: asyncio.Event) -> None:
        super().__init__()
        self._produce = produce
        self._closing = closing

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def emit(event: Object) -> None:
            label = f"id: {event['version']}\n" if "version" in event else ""
            body = f"{label}data: {json.dumps(event)}\n\n".encode()
            await send({"type": "http.response.body", "body": body, "more_body": True})

        async def produce() -> None:
            try:
                await self._produce(emit)
            except Exception as error:
                await emit({"end": True, "error": as_failure(error)["message"]})
            else:
                await emit({"end": True})

        async def reader_gone() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass

        await send({"type": "http.response.start", "status": 200, "headers": [(b"content-type", b"text/event-stream")]})
        await race(produce(), reader_gone(), self._closing.wait())
        await send({"type": "http.response.body"})


async def race(*rivals: Coroutine[Any, Any, object]) -> None:
    """Until the first ends. Its error is raised as itself, and not in a group."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(rival) for rival in rivals]
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            for task in tasks:
                task.cancel()
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
