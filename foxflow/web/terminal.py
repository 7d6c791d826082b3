"""An agent's terminal as a stream of pictures: live, or replayed from its recording."""

import asyncio
from collections import deque
from collections.abc import Sequence

from foxflow.model.values import Object, shortened
from foxflow.terminal.emulator import Emulator
from foxflow.terminal.recording import COLUMNS, ROWS, Entry, entries
from foxflow.web.events import Emit, race
from foxflow.web.link import Link
from foxflow.web.rendering import TEMPLATES
from foxflow.web.screens import lines_of
from foxflow.web.view import Query, number, required

_FRAME = 0.1
_LONGEST_PAUSE = 1.0
_MOST_PARAGRAPHS, _LONGEST_PARAGRAPH = 300, 4000
_MOST_UNDRAWN = 2**18
"""Emulation is slow, so of more output than this between two pictures only the end is drawn."""


async def show_terminal(link: Link, query: Query, emit: Emit) -> None:
    """With `at` it is the recording at that millisecond, and with `play` it goes on from there."""
    where = {name: required(query, name) for name in ("run", "node", "attempt")}
    if "at" in query:
        await _Replay(emit, number(query, "at") / 1000, plays="play" in query).run(link, where)
    else:
        await _Live(emit).run(link, where)


class _Picture:
    def __init__(self) -> None:
        self.paragraphs = deque[str](maxlen=_MOST_PARAGRAPHS)
        self._screen = Emulator(ROWS, COLUMNS)
        self._undrawn = deque[Entry]()
        self._size = 0

    def take(self, entry: Entry) -> None:
        self._undrawn.append(entry)
        self._size += len(entry[2])
        while self._size > _MOST_UNDRAWN and len(self._undrawn) > 1:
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
        return TEMPLATES.get_template("screen.html").render(paragraphs=paragraphs, lines=lines_of(self._screen))


class _Live:
    def __init__(self, emit: Emit) -> None:
        self._emit = emit
        self._picture = _Picture()
        self._news = asyncio.Event()
        self._since = 0
        self._ended = False

    async def run(self, link: Link, where: Object) -> None:
        async def listen() -> None:
            await link.stream("flow.attach", lambda: {**where, "since": self._since}, self._take)
            self._ended = True
            self._news.set()
            await asyncio.Event().wait()  # for the last picture

        await race(listen(), self._paint())

    async def _take(self, news: Object) -> None:
        if news["type"] == "paragraph":
            self._since = news["seq"]
            self._picture.paragraphs.append(shortened(news["text"], _LONGEST_PARAGRAPH))
        elif news["type"] == "screen":
            self._picture.take((0, "r", f"{news['columns']}x{news['rows']}"))
            self._picture.take((0, "o", news["output"]))
        for entry in news.get("entries", ()):
            self._picture.take(entry)
        self._news.set()

    async def _paint(self) -> None:
        while await self._news.wait():
            self._news.clear()
            is_last = self._ended
            await self._emit({"screen": await self._picture.html()})
            if is_last:
                return
            await asyncio.sleep(_FRAME)


class _Replay:
    def __init__(self, emit: Emit, start: float, *, plays: bool) -> None:
        self._emit = emit
        self._picture = _Picture()
        self._at = start
        self._plays = plays
        self._offset = 0

    async def run(self, link: Link, where: Object) -> None:
        await link.stream("flow.screen", lambda: {**where, "cast": True, "offset": self._offset}, self._take)
        await self._paint()

    async def _take(self, block: Object) -> None:
        self._offset = block["offset"]
        for entry in entries(block["text"].encode()):
            if entry[0] > self._at:
                if not self._plays:
                    return
                await self._paint()
                await asyncio.sleep(min(entry[0] - self._at + _FRAME, _LONGEST_PAUSE))
                self._at = entry[0] + _FRAME
            self._picture.take(entry)

    async def _paint(self) -> None:
        await self._emit({"screen": await self._picture.html(), "at": round(self._at * 1000)})
