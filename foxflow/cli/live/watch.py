"""The loop that keeps the tree up to date and takes answers. Only the wait for the next status has a thread."""

import threading
import time
from concurrent.futures import Future

from rich.live import Live
from rich.text import Text

from foxflow.cli.command import pause_notice
from foxflow.cli.live.keyboard import Keyboard
from foxflow.cli.live.question import Question
from foxflow.cli.render import gates, runs, tree
from foxflow.client.blocking import RpcClient
from foxflow.model.errors import FoxflowError
from foxflow.model.values import Object
from foxflow.terminal.console import out, say, text

_FRAME_SECONDS = 0.1
_TREE_LINES = 5
"""What a question leaves to the tree."""


def watch(client: RpcClient, run_id: str) -> None:
    """Returns when the run has ended. However it is left, the tree is erased and the terminal is as it was."""
    live = Live(console=out, auto_refresh=False, transient=True, redirect_stdout=False, redirect_stderr=False)
    try:
        with Keyboard() as keyboard, live:
            out.show_cursor()  # for typing, and so that no signal can leave it hidden
            _Watcher(client, run_id, keyboard, live).follow()
    except KeyboardInterrupt:
        say(Text("Stopping the run…", "dim"))
        raise


class _Watcher:
    def __init__(self, client: RpcClient, run_id: str, keyboard: Keyboard, live: Live) -> None:
        self._client = client
        self._run_id = run_id
        self._keyboard = keyboard
        self._live = live
        self._status: Object = client.call("flow.status", run=run_id)
        self._taken_at = time.monotonic()
        self._question: Question | None = None
        self._announced: list[Object] = []
        self._told_reason: str | None = None
        self._drawn: list[Text] = []

    def follow(self) -> None:
        news: Future[Object] | None = None
        while self._status["run_state"] in ("running", "paused"):
            news = news or self._next_status()
            self._tell_of_pause()
            self._attend_to_gates()
            self._draw()
            keys = self._keyboard.read(_FRAME_SECONDS)
            if self._question and (answer := self._question.press(keys)):
                self._send(self._question, answer)
            if news.done():
                self._take(news.result())
                news = None

    def _next_status(self) -> Future[Object]:
        """Not an executor's thread: that would hold up the exit for as long as the run is quiet."""
        news: Future[Object] = Future()

        def fetch(after: int) -> None:
            try:
                news.set_result(self._client.call("flow.status", run=self._run_id, after=after))
            except Exception as error:
                news.set_exception(error)

        threading.Thread(target=fetch, args=(self._status["seq"],), daemon=True).start()
        return news

    def _take(self, status: Object) -> None:
        """A status from before an answer may arrive after it, and would bring the question back."""
        if status["seq"] >= self._status["seq"]:
            self._status, self._taken_at = status, time.monotonic()

    def _tell_of_pause(self) -> None:
        """Above the tree, whose heading has no room for the remedy."""
        if self._status["reason"] not in (None, self._told_reason):
            say(text(pause_notice(self._status), "yellow"))
        self._told_reason = self._status["reason"]

    def _attend_to_gates(self) -> None:
        waiting = self._status["gates"]
        if self._question and self._question.gate not in waiting:
            self._question = None
        if not (self._keyboard.present and out.is_interactive):
            self._question = None
            for gate in waiting:
                if gate not in self._announced:
                    gates.announce(self._run_id, gate)
            self._announced = waiting
        elif waiting and not self._question:
            self._question = Question(waiting[0])
            if not self._question.fits(*_room_for_question()):
                say(gates.question(waiting[0]))  # whole, where it can be scrolled back to

    def _send(self, question: Question, answer: Object) -> None:
        which = {"run": self._run_id, "node": question.gate["node"], "question": question.gate.get("question")}
        try:
            runs.answered(self._client.call("flow.answer", **which, **answer))
        except FoxflowError as error:
            if error.code not in ("EALREADY", "ESTATE"):  # which say that it is no longer asked
                question.begin(f"{error.code} {error.message}")
                return
            say(text(error.message, "yellow"))
        self._question = None
        self._take(self._client.call("flow.status", run=self._run_id))

    def _draw(self) -> None:
        asked = [Text(), *self._question.lines(*_room_for_question())] if self._question else []
        age = time.monotonic() - self._taken_at
        frame = [*tree.lines(self._status, age, out.width - 1, out.height - 1 - len(asked)), *asked]
        if frame != self._drawn:
            self._drawn = frame
            self._live.update(Text("\n", no_wrap=True).join(frame), refresh=True)


def _room_for_question() -> tuple[int, int]:
    return max(out.width - 1, 1), max(out.height - 2 - _TREE_LINES, 1)
