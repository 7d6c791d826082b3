"""One turn of a known CLI, followed through its adapter."""

import json
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable

from foxflow.executors.agents import obstacles
from foxflow.executors.agents.adapter import Adapter, Asked, Began, Called, Denied, Failed, Note, Retrying, Said, Spent
from foxflow.executors.agents.questions import Questions
from foxflow.executors.agents.reply import Reply
from foxflow.executors.process import Process
from foxflow.executors.progress import log_progress, logged_offsets
from foxflow.model.attempt import Progress, ProgressType
from foxflow.model.values import as_text, replace_surrogates, shortened
from foxflow.terminal.text import plain_text

_SHOWN = 4000
_TAIL_ENTRIES = 20


class Headless:
    """It fills in a `Reply` as it goes, so that what was spent is known however the turn ends."""

    def __init__(self, adapter: Adapter, process: Process, reply: Reply) -> None:
        self._adapter = adapter
        self._process = process
        self._reply = reply
        self._questions = Questions(process, adapter.turn.directory)
        self._tail = deque[str](maxlen=_TAIL_ENTRIES)

    async def follow(self, on_spent: Callable[[], Awaitable[None]]) -> None:
        process, reply = self._process, self._reply
        async for offset, line in _lines(process):
            before, notes = reply.usage, list(self._notes(line))
            self._take(notes, offset)
            if reply.usage != before:
                await on_spent()
            if reply.obstacle and not process.exit:  # some CLIs would go on trying for minutes
                await process.dismiss()
            for note in notes:
                if isinstance(note, Asked):
                    await self._questions.put(note)
        self._take(self._adapter.finish(), process.sizes.get("terminal", 0) + 2)
        reply.terminal = "\n".join(self._tail)
        if not reply.obstacle and (obstacle := obstacles.in_message(reply.text or reply.terminal.rpartition("\n")[2])):
            reply.obstacle, reply.failure = obstacle, reply.text or reply.terminal.rpartition("\n")[2]

    def _notes(self, line: str) -> Iterable[Note | str]:
        text = plain_text(line).strip()
        try:
            event = json.loads(text)
        except (ValueError, RecursionError):
            event = None
        if isinstance(event, dict):
            return self._adapter.read(event)
        return list(self._adapter.read_text(text)) or [text] if text else ()

    def _take(self, notes: Iterable[Note | str], offset: int) -> None:
        done = logged_offsets(self._process)
        for note in notes:
            if isinstance(note, Began) and note.session == self._reply.session:
                continue
            self._learn(note)
            if progress := _progress(note):
                self._tail.append(progress["text"])
                if done is not None and done.get("terminal", 0) < offset:
                    log_progress(self._process, progress, {"terminal": offset})

    def _learn(self, note: Note | str) -> None:
        reply = self._reply
        match note:
            case Began(session, model):
                reply.session, reply.model = session, model
            case Said(text):
                reply.text = replace_surrogates(text)
            case Denied():
                reply.denials.append(note)
            case Spent(usage):
                reply.usage = reply.usage.plus(usage)
            case Failed(reason, status) if not reply.obstacle:
                reply.obstacle = obstacles.in_failure(reason, status)
                reply.failure = (
                    replace_surrogates(shortened(reason, _SHOWN))
                    if reply.obstacle or not reply.failure
                    else reply.failure
                )
            case Retrying(reason, status) if obstacles.in_failure(reason, status) is obstacles.AUTHENTICATION:
                reply.obstacle, reply.failure = obstacles.AUTHENTICATION, replace_surrogates(shortened(reason, _SHOWN))


async def _lines(process: Process) -> AsyncIterator[tuple[int, str]]:
    """Each line, with the offset of its end. One that is longer than any value may be is dropped."""
    position, partial = 0, bytearray()
    longest = process.context.run.config.limits.value_size
    while not process.exit or position < process.sizes.get("terminal", 0):  # it may have exited during a question
        if not process.exit:
            await process.wait(for_output=True)
        size = process.sizes.get("terminal", 0)
        for offset, data in process.spool("terminal").chunks(position, size):
            *ends, rest = data.split(b"\n")
            for end in ends:
                offset += len(end) + 1
                yield offset, (partial + end).decode("utf-8", "replace")
                partial.clear()
            partial += rest if len(partial) < longest else b""
        position = size
    yield position + 1, partial.decode("utf-8", "replace")


def _progress(note: Note | str) -> Progress | None:
    kind: ProgressType
    match note:
        case Began(session, model):
            text = f"session {session}" + (f", on {model}" if model else "")
            return {"type": "session", "text": _shown(text), "session": session, "model": model}
        case Said(text):
            kind = "message"
        case Called(tool, arguments):
            kind, text = "tool_call", f"{tool} {as_text(arguments)}"
        case Denied(tool, command):
            kind, text = "denial", f"denied: {command or tool}"
        case Retrying(reason):
            kind, text = "retry", f"trying again: {reason}"
        case Failed(text):
            kind = "error"
        case Spent() | Asked():
            return None
        case str(text):
            kind = "output"
    return {"type": kind, "text": _shown(text)}


def _shown(text: str) -> str:
    return replace_surrogates(shortened(text, _SHOWN))
