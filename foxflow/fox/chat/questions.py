"""Asking the person at the terminal."""

import signal
import sys
import termios
from collections.abc import Callable

from foxflow.fox.audience import Answer
from foxflow.fox.chat.keys import typed
from foxflow.model.errors import FoxflowError
from foxflow.model.values import Json, Object
from foxflow.terminal.console import brief, say, text
from foxflow.terminal.form import dialogue
from foxflow.transforms import schemas


def answer_to(question: Callable[[], Answer]) -> Answer:
    """Keys that were pressed before the question was on the screen are no answer to it."""
    termios.tcflush(sys.stdin, termios.TCIFLUSH)
    try:
        return question()
    except KeyboardInterrupt:
        signal.raise_signal(signal.SIGINT)  # for the turn, whose handler is back in place
    except EOFError:
        pass
    return Answer(False)


def approval() -> Answer:
    """Enter alone never approves."""
    while not (line := typed("Allow it? (y, n, or what to do instead): ").strip()):
        pass
    if line.lower() in ("y", "yes"):
        return Answer(True)
    return Answer(False, None if line.lower() in ("n", "no") else line)


def form(schema: Json) -> Answer:
    while (given := _filled_in(schema)).get("approve"):
        try:
            schemas.check(schema, given["data"], "the answer")
        except FoxflowError as error:
            say(text(error.message, "red"))
        else:
            return Answer(True, given["comment"], given["data"])
    return Answer(False, given["comment"])


def _filled_in(schema: Json) -> Object:
    prompts = dialogue(schema)
    prompt = next(prompts)
    while True:
        if note := prompt.complaint or prompt.description:
            say(text(note, "red" if prompt.complaint else "dim"))
        try:
            prompt = prompts.send(typed(brief(f"{prompt.label} ({prompt.hint}):", 400).plain + " "))
        except StopIteration as end:
            given: Object = end.value
            return given
