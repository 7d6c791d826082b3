"""How one turn of an agent came out."""

import re
from dataclasses import dataclass, field
from itertools import takewhile

from foxflow.executors.agents.adapter import Denied
from foxflow.executors.agents.obstacles import Obstacle
from foxflow.model.errors import FoxflowError
from foxflow.model.usage import Usage
from foxflow.model.values import Object, tail

_PREFIX_WORDS = 2
_PLAIN_WORD = re.compile(r"[\w./=+-]+(?::[\w./=+-]+)*")


@dataclass
class Reply:
    text: str = ""
    """Its final message."""
    exit_code: int | None = None
    terminal: str = ""
    """The end of what a person would have seen."""
    session: str | None = None
    model: str | None = None
    """As the CLI names it."""
    usage: Usage = field(default_factory=Usage)
    denials: list[Denied] = field(default_factory=list)
    failure: str | None = None
    obstacle: Obstacle | None = None

    def no_result(self, cause: str, denials: list[Denied]) -> FoxflowError:
        """`denials` are those of the whole conversation, since an agent that was refused seldom asks again."""
        details: Object = {"exit_code": self.exit_code, "terminal": self.terminal}
        if self.obstacle:
            return FoxflowError("EAGENT", f"{cause}; {self.obstacle.remedy}", details | self.obstacle.details())
        last_line = tail(self.terminal.rpartition("\n")[2], 300)
        if last_line and last_line.removeprefix("…") not in cause and not denials:
            cause += f"; its last line was: {last_line}"
        return with_denials(FoxflowError("EAGENT", cause, details), denials)


def with_denials(error: FoxflowError, denials: list[Denied]) -> FoxflowError:
    """The error, saying what the node would have to allow."""
    if not denials:
        return error
    parts = [error.message]
    if prefixes := dict.fromkeys(filter(None, (_prefix(each.command) for each in denials if each.command))):
        parts.append(f"the agent was denied commands, which `allow: [{', '.join(prefixes)}]` permits")
    if tools := dict.fromkeys(each.tool for each in denials if not (each.command and _prefix(each.command))):
        parts.append(f"the agent was denied {', '.join(tools)}, which needs a higher `permissions`")
    denied = list(dict.fromkeys(each.command or each.tool for each in denials))
    return FoxflowError(error.code, "; ".join(parts), error.details | {"denied": denied})


def _prefix(command: str) -> str:
    """Only words that `allow` takes, and that can be pasted into YAML as they are."""
    return " ".join(takewhile(_PLAIN_WORD.fullmatch, command.split()[:_PREFIX_WORDS]))
