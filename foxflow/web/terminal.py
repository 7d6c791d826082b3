"""An agent's terminal as a stream of HTML frames: live, or replayed from its recording."""

from __future__ import annotations

import asyncio
import colorsys
from collections import deque
from collections.abc import Sequence
from itertools import groupby
from typing import TYPE_CHECKING

from pyte.screens import Char

from foxflow.client.asynchronous import AsyncRpcClient
from foxflow.model.concurrency import race
from foxflow.model.values import shortened
from foxflow.protocol import methods
from foxflow.terminal.emulator import Emulator
from foxflow.terminal.recording import COLUMNS, ROWS, Entry, entries
from foxflow.web.event_stream import Emit
from foxflow.web.rendering import TEMPLATES
from foxflow.web.view import Query, int_param, required_param

if TYPE_CHECKING:
    from foxflow.protocol.terminals import CastBlock, TerminalUpdate

_FRAME_INTERVAL = 0.1
_MAX_PAUSE = 1.0
_MAX_PARAGRAPHS, _MAX_PARAGRAPH_LENGTH = 300, 4000
_MAX_UNDRAWN_SIZE = 2**18
"""Emulation is slow, so of more output than this between two frames only the end is drawn."""
_HUES = ("red", "brown", "green", "cyan", "blue", "magenta")
_NAMED_COLOURS = {*_HUES, "black", "white"}
_FLAGS = ("bold", "italics", "underscore", "reverse")


async def stream_terminal(client: AsyncRpcClient, query: Query, emit: Emit) -> None:
    """Send an attempt's live terminal or, with `at`, its recording at that millisecond. `play` goes on from there."""
    run_id, node, attempt = (required_param(query, name) for name in ("run", "node", "attempt"))
    if "at" in query:
        await _ReplayStream(emit, int_param(query, "at") / 1000, plays="play" in query).run(
            client, run_id, node, attempt
        )
    else:
        await _LiveStream(emit).run(client, run_id, node, attempt)


class _ScreenRenderer:
    """Emulates a terminal, and renders it as HTML below a headless agent's paragraphs."""

    def __init__(self) -> None:
        self.paragraphs = deque[str](maxlen=_MAX_PARAGRAPHS)
        self._screen = Emulator(ROWS, COLUMNS)
        self._undrawn = deque[Entry]()
        self._size = 0

    def feed(self, entry: Entry) -> None:
        self._undrawn.append(entry)
        self._size += len(entry[2])
        while self._size > _MAX_UNDRAWN_SIZE and len(self._undrawn) > 1:
            self._size -= len(self._undrawn.popleft()[2])

    async def html(self) -> str:
        undrawn, self._undrawn, self._size = self._undrawn, deque(), 0
        return await asyncio.to_thread(self._draw, undrawn, list(self.paragraphs))

    def _draw(self, undrawn: Sequence[Entry], paragraphs: list[str]) -> str:
        for _, kind, text in undrawn:
            if kind == "r":
                columns, rows = map(int, text.split("x"))
                self._screen.fit(rows, columns)
            else:
                self._screen.feed(text)
        return TEMPLATES.get_template("screen.html").render(paragraphs=paragraphs, lines=_styled_lines(self._screen))


class _LiveStream:
    """Sends a frame whenever the terminal has changed, at most one in each interval."""

    def __init__(self, emit: Emit) -> None:
        self._emit = emit
        self._renderer = _ScreenRenderer()
        self._changed = asyncio.Event()
        self._ended = False

    async def run(self, client: AsyncRpcClient, run_id: str, node: str, attempt: str) -> None:
        async def listen() -> None:
            async with client.stream(methods.FLOW_ATTACH, run=run_id, node=node, attempt=attempt) as updates:
                async for update in updates:
                    if update["type"] == "paragraph":
                        updates.resume_with(run=run_id, node=node, attempt=attempt, since=update["seq"])
                    self._receive(update)
            self._ended = True
            self._changed.set()
            await asyncio.Event().wait()  # for the last frame

        await race(listen(), self._send_frames())

    def _receive(self, update: TerminalUpdate) -> None:
        if update["type"] == "paragraph":
            self._renderer.paragraphs.append(shortened(update["text"], _MAX_PARAGRAPH_LENGTH))
        elif update["type"] == "screen":
            self._renderer.feed((0, "r", f"{update['columns']}x{update['rows']}"))
            self._renderer.feed((0, "o", update["output"]))
        elif update["type"] == "entries":
            for entry in update["entries"]:
                self._renderer.feed(entry)
        self._changed.set()

    async def _send_frames(self) -> None:
        while await self._changed.wait():
            self._changed.clear()
            is_last = self._ended
            await self._emit({"screen": await self._renderer.html()})
            if is_last:
                return
            await asyncio.sleep(_FRAME_INTERVAL)


class _ReplayStream:
    """Sends the frame at one time of a recording and, if it plays, the frames after that at their own pace."""

    def __init__(self, emit: Emit, start: float, *, plays: bool) -> None:
        self._emit = emit
        self._renderer = _ScreenRenderer()
        self._at = start
        self._plays = plays

    async def run(self, client: AsyncRpcClient, run_id: str, node: str, attempt: str) -> None:
        async with client.stream(methods.FLOW_SCREEN, run=run_id, node=node, attempt=attempt, cast=True) as blocks:
            async for block in blocks:
                blocks.resume_with(run=run_id, node=node, attempt=attempt, cast=True, offset=block["offset"])
                await self._receive(block)
        await self._send_frame()

    async def _receive(self, block: CastBlock) -> None:
        for entry in entries(block["text"].encode()):
            if entry[0] > self._at:
                if not self._plays:
                    return
                await self._send_frame()
                await asyncio.sleep(min(entry[0] - self._at + _FRAME_INTERVAL, _MAX_PAUSE))
                self._at = entry[0] + _FRAME_INTERVAL
            self._renderer.feed(entry)

    async def _send_frame(self) -> None:
        await self._emit({"screen": await self._renderer.html(), "at": round(self._at * 1000)})


def _styled_lines(screen: Emulator) -> list[list[tuple[str, str]]]:
    """Return each line, down to the last that is used, as pairs of CSS classes and text."""
    lines = []
    for y in range(screen.lines):
        cells = [screen.buffer[y][x] for x in range(screen.columns)]
        while cells and cells[-1] == screen.default_char:
            cells.pop()
        lines.append(
            [(classes, "".join(cell.data for cell in alike)) for classes, alike in groupby(cells, _css_classes)]
        )
    while lines and not lines[-1]:
        lines.pop()
    return lines


def _css_classes(cell: Char) -> str:
    colours = (
        f"{side}-{name}" for side, name in (("fg", _nearest_colour(cell.fg)), ("bg", _nearest_colour(cell.bg))) if name
    )
    return " ".join([*colours, *(flag for flag in _FLAGS if getattr(cell, flag))])


def _nearest_colour(colour: str) -> str | None:
    """Return the nearest of the eight named colours. The content security policy allows no inline styles."""
    if (name := colour.removeprefix("bright")) in _NAMED_COLOURS:
        return name
    if len(colour) != 6 or colour.strip("0123456789abcdef"):
        return None
    hue, saturation, value = colorsys.rgb_to_hsv(*(part / 255 for part in bytes.fromhex(colour)))
    if saturation < 0.25 or value < 0.2:
        return "white" if value > 0.7 else "black"
    return _HUES[round(hue * len(_HUES)) % len(_HUES)]
