"""`flow.attach`, `flow.keys` and `flow.resize`. A viewer reads at its own pace, so it never holds an agent back."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from foxflow.daemon.method import Call
from foxflow.daemon.methods.terminal import OfTerminal, Terminal, find_terminal
from foxflow.model.errors import FoxflowError
from foxflow.model.values import Json, Object
from foxflow.terminal.recording import entries, whole_lines

_MOST_BEHIND = 2**20
"""A viewer that lags by more bytes than this is given the current screen in their place."""

Cells = Annotated[int, Field(gt=0, le=1000)]


@dataclass(frozen=True)
class Attach(OfTerminal):
    since: int = 0
    """The `seq` of the last paragraph that the viewer has."""


@dataclass(frozen=True, kw_only=True)
class Keys(OfTerminal):
    keys: Annotated[str, Field(max_length=2**16)]
    stroke: Annotated[str, Field(max_length=64)] | None = None
    """A unique id, with which a repeat types nothing."""


@dataclass(frozen=True, kw_only=True)
class Resize(OfTerminal):
    rows: Cells
    columns: Cells


async def attach(call: Call, params: Attach) -> Object:
    terminal = await find_terminal(call.engine, params)
    if params.attempt is None:
        terminal.require_live()
    await _Viewer(call, terminal, params.since).follow()
    return terminal.identity


async def keys(call: Call, params: Keys) -> Object:
    terminal = await find_terminal(call.engine, params)
    terminal.require_live()
    if not await terminal.ask_keeper("press", keys=params.keys, stroke=params.stroke):
        remedy = "with `interactive: true` a CLI runs its own interface"
        raise FoxflowError("ESTATE", f"the agent of node {params.node!r} takes no keys now; {remedy}")
    return terminal.identity


async def resize(call: Call, params: Resize) -> Object:
    terminal = await find_terminal(call.engine, params)
    terminal.require_live()
    if not (terminal.live and terminal.live.is_remote):
        await terminal.ask_keeper("resize", rows=params.rows, columns=params.columns)
    return terminal.identity


class _Viewer:
    def __init__(self, call: Call, terminal: Terminal, since: int) -> None:
        self._call = call
        self._terminal = terminal
        self._since = since
        self._offset: int | None = None
        """How far into the recording it has been shown. None while it has no screen."""

    async def follow(self) -> None:
        terminal = self._terminal
        await self._send("joined", **terminal.identity)
        while True:
            # A turn is journaled as headless before it prints, so measuring first never lets raw events through.
            live, size = terminal.live, terminal.recording.measure()
            async for paragraph in terminal.transcript():
                if terminal.seq > self._since:
                    await self._send("paragraph", text=paragraph, seq=terminal.seq)
            if terminal.headless:
                self._offset = None
            elif size:
                await self._show(size)
            if not live:
                return
            await self._call.while_wanted(self._news(size))

    async def _show(self, size: int) -> None:
        if self._offset is None or size - self._offset > _MOST_BEHIND:
            screen = await self._terminal.screen(size)
            self._offset = screen.pop("offset")
            await self._send("screen", **screen)
            return
        for offset, lines in whole_lines(self._terminal.recording, self._offset, size):
            self._offset = offset
            await self._send("entries", entries=entries(lines))

    async def _news(self, size: int) -> None:
        terminal, engine = self._terminal, self._call.engine
        if not (attempt := terminal.live):
            return
        runner = engine.runners[terminal.run.id]
        try:
            observable = not (terminal.headless or attempt.is_remote) and engine.keeper.holds(attempt.keeper)
            if observable and await terminal.ask_keeper("observe", beyond=size):
                return
        except FoxflowError as error:
            if error.code != "ELOST":  # which ends the attempt, as the journal is about to say
                raise
        await runner.committed_beyond(terminal.seq)

    async def _send(self, kind: str, **fields: Json) -> None:
        await self._call.notify("flow.terminal", {"type": kind, **fields})
