"""Reading a line, while an event loop has its own idea of Ctrl-C."""

import readline  # noqa: F401  (importing it gives `input` editing and history)
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

from foxflow.model.values import replace_surrogates


@contextmanager
def on_interrupt(handler: Callable[[int, FrameType | None], object]) -> Iterator[None]:
    usual = signal.signal(signal.SIGINT, handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)


def typed(prompt: str) -> str:
    """Raises `KeyboardInterrupt` at Ctrl-C and `EOFError` at Ctrl-D, with the cursor on a new line."""
    with on_interrupt(signal.default_int_handler):
        try:
            return replace_surrogates(input(prompt))
        except (KeyboardInterrupt, EOFError):
            print()
            raise
