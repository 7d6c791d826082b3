"""How one turn of an agent came out."""

from dataclasses import dataclass, field

from foxflow.executors.agents.adapter import Denied
from foxflow.executors.agents.obstacles import Obstacle
from foxflow.model.errors import FoxflowError
from foxflow.model.usage import Usage
from foxflow.model.values import Object

_PREFIX_WORDS = 2


@dataclass
class Reply:
    text: str = ""
    """Its final message."""
    exit_code: int | None = None
    terminal: str = ""
    """The end of what a person would have seen."""
    session: str | None = None
    usage: Usage = field(default_factory=Usage)
    denials: list[Denied] = field(default_factory=list)
    failure: str | None = None
    obstacle: Obstacle | None = None

    def no_result(self, cause: str) -> FoxflowError:
        details: Object = {"exit_code": self.exit_code, "terminal": self.terminal}
        if self.obstacle:
            return FoxflowError("EAGENT", f"{cause}; {self.obstacle.remedy}", details | self.obstacle.details())
        if self.denials:
            details["denied"] = [each.command or each.tool for each in self.denials]
            return FoxflowError("EAGENT", f"{cause}; {self._what_to_allow()}", details)
        last_line = self.terminal.rpartition("\n")[2][-300:]
        told = not last_line or last_line in cause
        return FoxflowError("EAGENT", cause if told else f"{cause}; its last line was: {last_line}", details)

    def _what_to_allow(self) -> str:
        prefixes = dict.fromkeys(
            " ".join(each.command.split()[:_PREFIX_WORDS]) for each in self.denials if each.command
        )
        tools = dict.fromkeys(each.tool for each in self.denials if not each.command)
        remedies = [f"it was denied commands, which `allow: [{', '.join(prefixes)}]` permits"] if prefixes else []
        remedies += [f"it was denied {', '.join(tools)}, which needs a higher `permissions`"] if tools else []
        return "; ".join(remedies)
