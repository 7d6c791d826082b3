"""A gate that is being asked in place: how far the person has come, and how that looks."""

from rich.text import Text

from foxflow.cli.live.keyboard import edited
from foxflow.cli.render import gates
from foxflow.model.values import Object
from foxflow.terminal.console import brief, out
from foxflow.terminal.form import Prompt, dialogue


class Question:
    def __init__(self, gate: Object) -> None:
        self.gate = gate
        self._typed: dict[str, str] = {}
        self._line = ""
        self.begin()

    def begin(self, refusal: str = "") -> None:
        """Ask from the top. What was typed before is offered again, so that only the fault needs typing."""
        self._refusal = refusal
        self._offered, self._typed = self._typed, {}
        self._dialogue = dialogue(self.gate["schema"])
        self._pose(next(self._dialogue))

    def press(self, keys: str) -> Object | None:
        """The answer, once it is whole. Keys beyond its end are dropped: they were not meant for the next gate."""
        for key in keys:
            if key not in "\r\n":
                self._line = edited(self._line, key)
                continue
            try:
                self._typed[self._prompt.label] = self._line
                self._pose(self._dialogue.send(self._line))
            except StopIteration as end:
                answer: Object = end.value
                return answer
        return None

    def fits(self, width: int, height: int) -> bool:
        return len(self._asked(width)) + 3 <= height

    def lines(self, width: int, height: int) -> list[Text]:
        """The line that is being typed comes last, which is where the terminal leaves its cursor."""
        prompt = self._prompt
        asked = self._asked(width) if self.fits(width, height) else _wrapped(self._reminder(), width)
        remarks = ((prompt.description, "dim"), (self._refusal, "red"), (prompt.complaint, "red"))
        notes = [line for said, style in remarks if said for line in _wrapped(brief(said, 400, style), width)]
        entry = Text.assemble(brief(prompt.label, style="bold"), " ", brief(f"({prompt.hint}):", 400, "dim"), " ")
        entry.append(self._line)
        below = [*notes, *_wrapped(entry, width)][-height:]
        room = height - len(below) - len(asked)
        given = [brief(f"{label} → {line}", width, "dim") for label, line in self._typed.items() if line]
        given = given[: len(given) - bool(prompt.complaint and self._typed.get(prompt.label))]
        return [*asked[: height - len(below)], *(given[-room:] if room > 0 else ()), *below]

    def _pose(self, prompt: Prompt) -> None:
        self._prompt, self._line = prompt, self._offered.pop(prompt.label, "")

    def _asked(self, width: int) -> list[Text]:
        return _wrapped(gates.question(self.gate), width)

    def _reminder(self) -> Text:
        prompt = f"{brief(self.gate['prompt'], 60).plain} (in full above)"
        return gates.question(self.gate | {"prompt": prompt, "preview": None})


def _wrapped(text: Text, width: int) -> list[Text]:
    return list(text.wrap(out, width, overflow="fold"))
