"""The keyboard has the main thread, so that the detach key works however stuck the agent or the daemon is."""

import codecs
import os
import queue
import re
import select
import signal
import threading
from collections.abc import Callable
from contextlib import suppress

from foxflow.cli.attached.display import STDIN, STDOUT, Display, raw_display
from foxflow.client.blocking import RpcClient
from foxflow.model.errors import FoxflowError
from foxflow.model.values import Json, Object

_DETACH = re.compile(r"\x1d|\x1b\[93;5(:1)?u|\x1b\[27;5;93~")
"""Ctrl-], also in the keyboard protocols that an agent may have switched on."""
_INTERRUPT = "\x03"
_ENDING_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM)
_MOST_UNSENT = 1024
_LARGEST = 1000


def attach(client: RpcClient, run: str, node: str, *, read_only: bool) -> Object:
    with raw_display() as display:
        return _Viewer(client, display, {"run": run, "node": node}, read_only).follow()


class _Viewer:
    def __init__(self, client: RpcClient, display: Display, target: Object, read_only: bool) -> None:
        self._client = client
        self._display = display
        self._target = target
        self._read_only = read_only
        self._since = 0
        self._steers = False
        self._unsent = queue.Queue[tuple[str, Object]](_MOST_UNSENT)
        self._endings = queue.SimpleQueue[Exception | None]()
        self._woken, self._wake = os.pipe()

    def follow(self) -> Object:
        os.set_blocking(self._wake, False)
        signal.set_wakeup_fd(self._wake)
        for number in (signal.SIGWINCH, *_ENDING_SIGNALS):
            signal.signal(number, lambda *_: None)  # their numbers arrive on the pipe
        for work in (self._receive, self._send):
            threading.Thread(target=self._until_done, args=(work,), daemon=True).start()
        self._take_keys()
        ended = not self._endings.empty()
        if ended and (error := self._endings.get()):
            raise error
        return {**self._target, "ended": ended}

    def _take_keys(self) -> None:
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        while True:
            if self._woken in select.select([STDIN, self._woken], [], [])[0]:
                if set(os.read(self._woken, 256)) != {signal.SIGWINCH}:
                    return
                self._fit()
                continue
            typed = os.read(STDIN, 4096)
            keys, *detached = _DETACH.split(decoder.decode(typed), maxsplit=1)
            if detached or not typed or (_INTERRUPT in keys and not self._steers):
                return
            self._ask("flow.keys", keys=keys, stroke=os.urandom(8).hex())

    def _until_done(self, work: Callable[[], None]) -> None:
        try:
            work()
            self._endings.put(None)
        except Exception as error:
            self._endings.put(error)
        os.write(self._wake, b"\0")

    def _receive(self) -> None:
        self._client.stream("flow.attach", lambda: {**self._target, "since": self._since}, self._show)

    def _show(self, news: Object) -> None:
        match news["type"]:
            case "joined" if "attempt" not in self._target:
                self._target = {"run": news["run_id"], "node": news["node"], "attempt": news["attempt"]}
                self._display.line(f"Attached to {news['node']}. Ctrl-] detaches, and leaves it running.")
            case "paragraph":
                if not self._since:
                    self._display.line("It is headless: this is its transcript, and it takes no keys.")
                self._steers, self._since = False, news["seq"]
                self._display.line(news["text"])
            case "screen":
                self._steers = not self._read_only
                self._fit()
                self._display.screen(news["output"], f"{'' if self._steers else 'read-only, '}Ctrl-] detaches")
            case "entries":
                self._display.output("".join(text for _, kind, text in news["entries"] if kind == "o"))

    def _fit(self) -> None:
        columns, rows = os.get_terminal_size(STDOUT)
        if rows and columns:
            self._ask("flow.resize", rows=min(rows, _LARGEST), columns=min(columns, _LARGEST))

    def _ask(self, method: str, **params: Json) -> None:
        if self._steers:
            with suppress(queue.Full):  # the agent is not reading, and a terminal drops such keys too
                self._unsent.put_nowait((method, params))

    def _send(self) -> None:
        while True:
            method, params = self._unsent.get()
            try:
                self._client.call(method, **self._target, **params)
            except FoxflowError as error:
                if error.code not in ("ESTATE", "ELOST"):  # the agent has gone, which `_receive` is about to hear
                    raise
