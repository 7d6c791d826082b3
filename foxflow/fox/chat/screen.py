"""Showing fox's work to a person at a terminal."""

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
from foxflow.fox.chat import keyboard, panels
from foxflow.fox.observer import NOBODY_TO_ASK, UsageCounter
from foxflow.model.waits import Answer, Question
from foxflow.terminal.console import brief, out, text

_INDENT = 2


class TerminalObserver(UsageCounter):
    """Prints what is finished for good, above a live line for what is not, and asks at the keyboard."""

    def __init__(self, *, can_ask: bool) -> None:
        self._can_ask = can_ask
        self._draft = ""
        self._calls: list[tuple[Called, list[Text]]] = []
        """Those under way, with their diffs. All but the last are a `task`."""
        self._spinner = Spinner("dots", style="dark_orange")
        self._live = Live(console=out, get_renderable=self._live_view, transient=True, refresh_per_second=10)

    @contextmanager
    def working(self) -> Iterator[None]:
        """Show the live line during the block."""
        with self._live:
            try:
                yield
            finally:
                self._calls = []
                if self._draft.strip():  # it was cut short
                    self.on_note(Said(self._draft))

    def on_note(self, note: Note) -> None:
        match note:
            case Said(message):
                self._draft = ""
                out.print(Padding(_markdown(message), (1, 0)))
            case Called():
                if note.tool == "task":
                    self._print(Text.assemble("↳ ", panels.heading(note, out.width)))
                self._calls.append((note, panels.diff_of(note)))
            case Retrying(reason):
                self.on_notice(f"trying again: {reason}")
            case Denied():
                pass  # its panel says so
            case _:
                super().on_note(note)

    def on_notice(self, text: str) -> None:
        self._print(brief(text, 400, "yellow"))

    def on_text(self, piece: str) -> None:
        self._draft += piece

    def on_tool_result(self, call: Called, output: str, *, failed: bool) -> None:
        # A sub-agent that ran out of time has left its own call unfinished.
        depth = next(index for index, (each, _) in enumerate(self._calls) if each is call)
        self._calls, diff = self._calls[:depth], self._calls[depth][1]
        self._print(panels.result_panel(call, diff, output, out.width - _INDENT * depth, failed=failed))

    def ask(self, question: Question) -> Answer:
        return self._show_and_ask(
            text(question["prompt"], "bold yellow"), partial(keyboard.read_form, question["schema"])
        )

    def approve(self, call: Called, reason: str) -> Answer:
        answer = self._show_and_ask(panels.approval_panel(call, reason, out.width), keyboard.read_approval)
        self._calls[-1][1].clear()  # its diff is on the screen already
        return answer

    def _show_and_ask(self, shown: RenderableType, read: Callable[[], Answer]) -> Answer:
        if not self._can_ask:
            return NOBODY_TO_ASK
        self._live.stop()
        out.print(shown)
        answer = keyboard.read_answer(read)
        self._live.start()
        return answer

    def _print(self, shown: RenderableType) -> None:
        out.print(Padding(shown, (0, 0, 0, _INDENT * sum(call.tool == "task" for call, _ in self._calls))))

    def _live_view(self) -> RenderableType:
        """Return the spinner, or the end of the message so far: what has scrolled off cannot be drawn again."""
        if draft := self._draft.strip():
            lines = out.render_lines(Padding(_markdown(draft), (1, 0, 0, 0)), pad=False)
            return SegmentLines(lines[2 - out.height :], new_lines=True)
        latest = [panels.heading(call, out.width) for call, _ in self._calls[-1:]]
        self._spinner.update(text=latest[0] if latest else Text("thinking", "dim"))
        return self._spinner


def _markdown(message: str) -> Markdown:
    """Render a message so that each link shows where it leads."""
    return Markdown(text(message).plain, hyperlinks=False, code_theme="ansi_dark")
