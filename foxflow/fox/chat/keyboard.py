"""Reading from the person at the terminal: prompts, approvals and forms."""

import readline  # noqa: F401  (importing it gives `input` editing and history)
import signal
import sys
import termios
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

from foxflow.model.errors import FoxflowError
from foxflow.model.values import Json, Object, replace_surrogates
from foxflow.model.waits import Answer
from foxflow.terminal.console import brief, say, text
from foxflow.terminal.dialogue import dialogue
from foxflow.transforms import schemas


@contextmanager
def on_interrupt(handler: Callable[[int, FrameType | None], object]) -> Iterator[None]:
    """Handle Ctrl-C with this handler during the block, in place of the event loop's."""
    previous = signal.signal(signal.SIGINT, handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous)


def read_line(prompt: str) -> str:
    """Read a line. Raises `KeyboardInterrupt` at Ctrl-C and `EOFError` at Ctrl-D, with the cursor on a new line."""
    with on_interrupt(signal.default_int_handler):
        try:
            return replace_surrogates(input(prompt))
        except (KeyboardInterrupt, EOFError):
            print()
            raise


def read_answer(read: Callable[[], Answer]) -> Answer:
    """Return what `read` gives, or a no at Ctrl-C or Ctrl-D. Keys that were pressed before the question are dropped."""
    termios.tcflush(sys.stdin, termios.TCIFLUSH)
    try:
        return read()
    except KeyboardInterrupt:
        signal.raise_signal(signal.SIGINT)  # for the turn, whose handler is back in place
    except EOFError:
        pass
    return Answer(False, None)


def read_approval() -> Answer:
    """Read a yes, a no, or what to do instead. Enter alone never approves."""
    while not (line := read_line("Allow it? (y, n, or what to do instead): ").strip()):
        pass
    if line.lower() in ("y", "yes"):
        return Answer(True, None)
    return Answer(False, None if line.lower() in ("n", "no") else line)


def read_form(schema: Json) -> Answer:
    """Read a value field by field, until it fits the schema or the person declines."""
    while (given := _read_fields(schema)).get("approve"):
        try:
            schemas.check(schema, given["data"], "the answer")
        except FoxflowError as error:
            say(text(error.message, "red"))
        else:
            return Answer(True, given["comment"], given["data"])
    return Answer(False, given["comment"])


def _read_fields(schema: Json) -> Object:
    prompts = dialogue(schema)
    prompt = next(prompts)
    while True:
        if note := prompt.error or prompt.description:
            say(text(note, "red" if prompt.error else "dim"))
        try:
            prompt = prompts.send(read_line(brief(f"{prompt.label} ({prompt.hint}):", 400).plain + " "))
        except StopIteration as end:
            given: Object = end.value
            return given
