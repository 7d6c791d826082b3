"""`flow.screen`."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from foxflow.daemon.method import Call
from foxflow.daemon.methods.terminal import OfTerminal, find_terminal
from foxflow.model.errors import FoxflowError
from foxflow.model.values import Object
from foxflow.terminal.recording import whole_lines


@dataclass(frozen=True)
class Screen(OfTerminal):
    cast: bool = False
    """Send the recording as `flow.cast` notifications."""
    offset: Annotated[int, Field(ge=0, lt=2**63)] = 0
    """That of the last notification, to go on from there."""


async def screen(call: Call, params: Screen) -> Object:
    terminal = await find_terminal(call.engine, params)
    size = terminal.recording.measure()
    if params.cast:
        if not size:
            raise FoxflowError("ESTATE", f"the agent of node {params.node!r} is starting, and has no recording yet")
        for offset, lines in whole_lines(terminal.recording, params.offset, size):
            await call.notify("flow.cast", {**terminal.identity, "offset": offset, "text": lines.decode()})
        return terminal.identity
    transcript = [paragraph async for paragraph in terminal.transcript()]
    text = "\n".join(transcript) if terminal.headless else (await terminal.screen(size))["text"]
    return {**terminal.identity, "headless": terminal.headless, "text": text}
