"""An agent's reply to one turn, and what is read from it: its error, denials, and JSON."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile

from foxflow.executors.agents.adapter import Denied
from foxflow.executors.agents.provider_errors import ProviderError
from foxflow.model.errors import FoxflowError
from foxflow.model.usage import Usage
from foxflow.model.values import Json, Object, tail

_ALLOW_ENTRY_WORDS = 2
_PLAIN_WORD = re.compile(r"[\w./=+-]+(?::[\w./=+-]+)*")
_FENCE = re.compile(r"^[ \t]*```+[ \t]*(?:json\w?)?[ \t]*\r?\n\s*", re.MULTILINE | re.IGNORECASE)


@dataclass
class AgentReply:
    """How one turn came out. It is filled in while the turn runs."""

    agent: str
    """The CLI's name."""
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
    provider_error: ProviderError | None = None

    def no_result_error(self, cause: str, denials: list[Denied]) -> FoxflowError:
        """Return the error for a turn that gave no result, with the likeliest remedy.

        `denials` are those of the whole conversation, since an agent that was refused seldom asks again.
        """
        details: Object = {"exit_code": self.exit_code, "terminal": self.terminal}
        if self.provider_error:
            return FoxflowError(
                "EAGENT", f"{cause}; {self.provider_error.remedy}", details | self.provider_error.details(self.agent)
            )
        last_line = tail(self.terminal.rpartition("\n")[2], 300)
        if last_line and last_line.removeprefix("…") not in cause and not denials:
            cause += f"; its last line was: {last_line}"
        return with_denials(FoxflowError("EAGENT", cause, details), denials)


def with_denials(error: FoxflowError, denials: list[Denied]) -> FoxflowError:
    """Return the error with a note of what the node would have to allow."""
    if not denials:
        return error
    parts = [error.message]
    if prefixes := dict.fromkeys(filter(None, (_allow_entry(each.command) for each in denials if each.command))):
        parts.append(f"the agent was denied commands, which `allow: [{', '.join(prefixes)}]` permits")
    if tools := dict.fromkeys(each.tool for each in denials if not (each.command and _allow_entry(each.command))):
        parts.append(f"the agent was denied {', '.join(tools)}, which needs a higher `permissions`")
    denied = list(dict.fromkeys(each.command or each.tool for each in denials))
    return FoxflowError(error.code, "; ".join(parts), error.details | {"denied": denied})


def _allow_entry(command: str) -> str:
    """Return the entry of `allow` that permits a command, in words that can be pasted into YAML as they are."""
    return " ".join(takewhile(_PLAIN_WORD.fullmatch, command.split()[:_ALLOW_ENTRY_WORDS]))


def json_values_in(message: str) -> Iterator[Json]:
    """Yield the JSON in a final message: the whole of it, or each fenced part, last first.

    A string may hold ```, so it is the parser that finds a part's end.
    """
    text, decoder = message.strip(), json.JSONDecoder()
    for start in (0, *reversed([fence.end() for fence in _FENCE.finditer(text)])):
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError):
            continue
        if text[end : end + 200].lstrip().startswith("```") if start else end == len(text):
            yield value
