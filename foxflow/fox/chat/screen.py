"""A person at a terminal as the audience. What is finished is printed for good, above a live line for what is not."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from rich.console import RenderableType
from rich.live import Live
from rich.markdown import Markdown
from rich.padding import Padding
from rich.segment import SegmentLines
from rich.spinner import Spinner
from rich.text import Text

from foxflow.executors.agents.adapter import Called, Denied, Note, Retrying, Said
from foxflow.fox.audience import Answer
from foxflow.fox.chat import panels, questions
from foxflow.fox.chat.tally import Tally
from foxflow.model.values import Json
from foxflow.terminal.console import brief, out, text

_INDENT = 2


class Screen(Tally):
    def __init__(self, *, can_ask: bool) -> None:
        self._can_ask = can_ask
        self._draft = ""
        self._calls: list[tuple[Called, list[Text]]] = []
        """Those under way, with their diffs. All but the last are a `task`."""
        self._spinner = Spinner("dots", style="dark_orange")
        self._live = Live(console=out, get_renderable=self._unfinished, transient=True, refresh_per_second=10)

    @contextmanager
    def working(self) -> Iterator[None]:
        with self._live:
            try:
                yield
            finally:
                self._calls = []
                if self._draft.strip():  # it was cut short
                    self.tell(Said(self._draft))

    def tell(self, note: Note) -> None:
        match note:
            case Said(message):
                self._draft = ""
                out.print(Padding(_markdown(message), (1, 0)))
            case Called():
                if note.tool == "task":
                    self._print(Text.assemble("↳ ", panels.heading(note, out.width)))
                self._calls.append((note, panels.change(note)))
            case Retrying(reason):
                self.remark(f"trying again: {reason}")
            case Denied():
                pass  # its panel says so
            case _:
                super().tell(note)

    def remark(self, text: str) -> None:
        self._print(brief(text, 400, "yellow"))

    def stream(self, piece: str) -> None:
        self._draft += piece

    def returned(self, call: Called, output: str, *, failed: bool) -> None:
        # A sub-agent that ran out of time has left its own call unfinished.
        depth = next(index for index, (each, _) in enumerate(self._calls) if each is call)
        self._calls, diff = self._calls[:depth], self._calls[depth][1]
        self._print(panels.outcome(call, diff, output, out.width - _INDENT * depth, failed=failed))

    def ask(self, prompt: str, schema: Json) -> Answer:
        return self._put(text(prompt, "bold yellow"), partial(questions.form, schema))

    def approve(self, call: Called, objection: str) -> Answer:
        answer = self._put(panels.proposal(call, objection, out.width), questions.approval)
        self._calls[-1][1].clear()  # its diff is on the screen already
        return answer

    def _put(self, shown: RenderableType, question: Callable[[], Answer]) -> Answer:
        if not self._can_ask:
            return super().ask("", None)
        self._live.stop()
        out.print(shown)
        answer = questions.answer_to(question)
        self._live.start()
        return answer

    def _print(self, shown: RenderableType) -> None:
        out.print(Padding(shown, (0, 0, 0, _INDENT * sum(call.tool == "task" for call, _ in self._calls))))

    def _unfinished(self) -> RenderableType:
        """Only the end of a long message, because what has scrolled off the screen cannot be drawn again."""
        if draft := self._draft.strip():
            lines = out.render_lines(Padding(_markdown(draft), (1, 0, 0, 0)), pad=False)
            return SegmentLines(lines[2 - out.height :], new_lines=True)
        latest = [panels.heading(call, out.width) for call, _ in self._calls[-1:]]
        self._spinner.update(text=latest[0] if latest else Text("thinking", "dim"))
        return self._spinner


def _markdown(message: str) -> Markdown:
    """A link shows where it leads."""
    return Markdown(text(message).plain, hyperlinks=False, code_theme="ansi_dark")
