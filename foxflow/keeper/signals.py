"""Signals as one more thing for the event loop to read.

uvloop's `add_signal_handler` refuses SIGCHLD, and `call_soon_threadsafe` would cost each exit another turn of the loop.
"""

import asyncio
import os
import signal
from collections.abc import Callable, Mapping

_AT_ONCE = 4096


def handle_signals(handlers: Mapping[int, Callable[[], None]]) -> None:
    """For as long as the running loop lasts, and in place of that loop's own handling."""

    def dispatch() -> None:
        for number in handlers.keys() & os.read(source, _AT_ONCE):
            handlers[number]()

    source, sink = os.pipe()
    os.set_blocking(sink, False)
    signal.set_wakeup_fd(sink)
    asyncio.get_running_loop().add_reader(source, dispatch)
    for number in handlers:
        signal.signal(number, lambda *_: None)  # Python writes the number of any signal that has a handler
