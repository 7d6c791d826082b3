"""What the engine needs of any agent: to tell it something, and to tell it something more."""

from typing import NamedTuple, Protocol

from foxflow.executors.process import Process
from foxflow.executors.terminal_text import plain
from foxflow.model.errors import FoxflowError

_TAIL_BYTES = 4096


class Reply(NamedTuple):
    text: str
    exit_code: int | None
    terminal: str
    """The end of what a person would have seen."""

    def no_result(self, cause: str) -> FoxflowError:
        last_line = self.terminal.rpartition("\n")[2][-300:]
        message = f"{cause}; its last line was: {last_line}" if last_line else cause
        return FoxflowError("EAGENT", message, {"exit_code": self.exit_code, "terminal": self.terminal})


class Conversation(Protocol):
    async def begin(self, prompt: str) -> Reply: ...

    async def follow_up(self, message: str) -> Reply: ...


def terminal_tail(process: Process) -> str:
    return plain(process.text("terminal", -_TAIL_BYTES)).strip()
