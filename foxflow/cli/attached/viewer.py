"""Following an agent's terminal. The keyboard has the main thread, so detaching works however stuck the rest is."""

from __future__ import annotations

import codecs
import os
import queue
import re
import select
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, NotRequired, TypedDict

from foxflow.cli.attached.display import STDIN, STDOUT, Display, raw_display
from foxflow.client.blocking import RpcClient
from foxflow.model.errors import FoxflowError
from foxflow.protocol import methods

if TYPE_CHECKING:
    from foxflow.protocol.terminals import TerminalUpdate

_DETACH = re.compile(r"\x1d|\x1b\[93;5(:1)?u|\x1b\[27;5;93~")
"""Ctrl-], also in the keyboard protocols that an agent may have switched on."""
_INTERRUPT = "\x03"
_ENDING_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM)
_MOST_UNSENT = 1024
_LARGEST = 1000


class _Target(TypedDict):
    run: str
    node: str
    attempt: NotRequired[str]


class Detached(_Target):
    """The terminal that was shown, and whether its agent has ended."""

    ended: bool


def attach(client: RpcClient, run: str, node: str, *, read_only: bool) -> Detached:
    """Show an agent's terminal until its attempt ends or the person detaches."""
    with raw_display() as display:
        return _Viewer(client, display, {"run": run, "node": node}, read_only).follow()


class _Viewer:
    def __init__(self, client: RpcClient, display: Display, target: _Target, read_only: bool) -> None:
        self._client = client
        self._display = display
        self._target = target
        self._read_only = read_only
        self._since = 0
        self._sends_input = False
        self._unsent = queue.Queue[Callable[[], object]](_MOST_UNSENT)
        self._endings = queue.SimpleQueue[Exception | None]()
        self._woken, self._wake = os.pipe()

    def follow(self) -> Detached:
        os.set_blocking(self._wake, False)
        signal.set_wakeup_fd(self._wake)
        for number in (signal.SIGWINCH, *_ENDING_SIGNALS):
            signal.signal(number, lambda *_: None)  # their numbers arrive on the pipe
        for work in (self._receive, self._send):
            threading.Thread(target=self._until_done, args=(work,), daemon=True).start()
        self._read_keys()
        ended = not self._endings.empty()
        if ended and (error := self._endings.get()):
            raise error
        return {**self._target, "ended": ended}

    def _read_keys(self) -> None:
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        while True:
            if self._woken in select.select([STDIN, self._woken], [], [])[0]:
                if set(os.read(self._woken, 256)) != {signal.SIGWINCH}:
                    return
                self._resize()
                continue
            typed = os.read(STDIN, 4096)
            keys, *detached = _DETACH.split(decoder.decode(typed), maxsplit=1)
            if detached or not typed or (_INTERRUPT in keys and not self._sends_input):
                return
            self._send_keys(keys)

    def _send_keys(self, keys: str) -> None:
        stroke = os.urandom(8).hex()
        self._queue(lambda: self._client.call(methods.FLOW_KEYS, **self._target, keys=keys, stroke=stroke))

    def _until_done(self, work: Callable[[], None]) -> None:
        try:
            work()
            self._endings.put(None)
        except Exception as error:
            self._endings.put(error)
        os.write(self._wake, b"\0")

    def _receive(self) -> None:
        updates = self._client.stream(methods.FLOW_ATTACH, **self._target)
        for update in updates:
            self._show(update)
            updates.resume_with(**self._target, since=self._since)

    def _show(self, update: TerminalUpdate) -> None:
        match update["type"]:
            case "joined" if "attempt" not in self._target:
                self._target = {"run": update["run_id"], "node": update["node"], "attempt": update["attempt"]}
                self._display.line(f"Attached to {update['node']}. Ctrl-] detaches, and leaves it running.")
            case "paragraph":
                if not self._since:
                    self._display.line("It is headless: this is its transcript, and it takes no keys.")
                self._sends_input, self._since = False, update["seq"]
                self._display.line(update["text"])
            case "screen":
                self._sends_input = not self._read_only
                self._resize()
                self._display.screen(update["output"], f"{'' if self._sends_input else 'read-only, '}Ctrl-] detaches")
            case "entries":
                self._display.output("".join(text for _, kind, text in update["entries"] if kind == "o"))

    def _resize(self) -> None:
        columns, rows = os.get_terminal_size(STDOUT)
        if rows and columns:
            rows, columns = min(rows, _LARGEST), min(columns, _LARGEST)
            self._queue(lambda: self._client.call(methods.FLOW_RESIZE, **self._target, rows=rows, columns=columns))

    def _queue(self, call: Callable[[], object]) -> None:
        """Leave a call for the sending thread, unless this viewer only watches."""
        if self._sends_input:
            with suppress(queue.Full):  # the agent is not reading, and a terminal drops such keys too
                self._unsent.put_nowait(call)

    def _send(self) -> None:
        while True:
            call = self._unsent.get()
            try:
                call()
            except FoxflowError as error:
                if error.code not in ("ESTATE", "ELOST"):  # the agent has gone, which `_receive` is about to hear
                    raise
