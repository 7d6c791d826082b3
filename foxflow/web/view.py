"""What a page is, and how it is kept up to date."""

import asyncio
import time
from collections import deque
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from foxflow.model.errors import FoxflowError
from foxflow.web.events import Emit
from foxflow.web.link import Link
from foxflow.web.rendering import Rendering, render

_SHORTEST_REST = 0.1
_RECENT = deque[Rendering](maxlen=16)
"""With the one that a browser has, even a new stream can begin with only the differences."""

Query = Mapping[str, str]
"""A URL's parameters, from its path and its query."""


@dataclass(frozen=True)
class View:
    template: str
    title: str
    names: dict[str, Any]
    changed: Callable[[], Awaitable[object]] | None = None
    """Returns once there is something new to show. None if there never will be."""
    stale_at: float | None = None
    """When time alone makes it look different, as when an agent has been silent for too long."""

    async def rendered(self) -> Rendering:
        """In a thread, since laying out a large graph would hold up every other page."""
        rendering = await asyncio.to_thread(render, self.template, title=self.title, **self.names)
        _RECENT.append(rendering)
        return rendering


Page = Callable[[Link, Query], Awaitable[View]]


async def follow(look: Callable[[], Awaitable[View]], version: str | None, emit: Emit) -> None:
    """Send what differs from what the browser has, which at first is the rendering with this version."""
    shown = next((each for each in _RECENT if each.version == version), None)
    while True:
        began = time.monotonic()
        view = await look()
        fresh = await view.rendered()
        if fresh.version != version:
            await emit({"title": view.title, "version": fresh.version, "patches": fresh.patches(shown)})
        shown, version = fresh, fresh.version
        if view.changed is None:
            return
        await asyncio.sleep(max(_SHORTEST_REST, time.monotonic() - began))  # a busy run gets half a core at most
        with suppress(TimeoutError):
            async with asyncio.timeout(view.stale_at and view.stale_at - time.time()):
                await view.changed()


def required(query: Query, name: str) -> str:
    if not query.get(name):
        raise FoxflowError("EARG", f"the address lacks `{name}`")
    return query[name]


def number(query: Query, name: str) -> int:
    """Zero if it is absent."""
    text = query.get(name) or "0"
    if not (text.isascii() and text.isdigit() and len(text) < 16):
        raise FoxflowError("EARG", f"`{name}` in the address should be a whole number")
    return int(text)
