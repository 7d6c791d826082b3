"""A known CLI, run headless for each turn, and understood through its adapter."""

import json
from collections import deque
from collections.abc import AsyncIterator

from foxflow.executors.agents.adapter import Adapter, Called, Failed, Note, Said, Spent, Turn
from foxflow.executors.agents.conversation import Reply
from foxflow.executors.agents.settings import Agent
from foxflow.executors.narration import report, reported
from foxflow.executors.process import Process, Processes
from foxflow.executors.terminal_text import plain
from foxflow.model.usage import Usage
from foxflow.model.values import Object, as_text, mend

_SHOWN = 4000


class Headless:
    def __init__(self, adapter: type[Adapter], agent: Agent, processes: Processes) -> None:
        self._adapter = adapter
        self._agent = agent
        self._processes = processes
        self._usage = Usage()
        self._exchange: list[str] = []

    async def begin(self, prompt: str) -> Reply:
        return await self._turn(prompt, prompt)

    async def follow_up(self, message: str) -> Reply:
        return await self._turn("\n\n".join([*self._exchange, f"## What is asked now\n\n{message}"]), message)

    async def _turn(self, prompt: str, news: str) -> Reply:
        adapter, processes = self._adapter(), self._processes
        launch = adapter.launch(Turn(self._agent.model, processes.directory))
        for name, text in launch.files.items():
            processes.file(name, text)
        stdin = processes.file(f"turn-{len(self._exchange)}.md", prompt)
        process = await processes.start(launch.argv, stdin=stdin, terminal=True)
        final, failure, transcript = "", None, deque[str](maxlen=20)
        async for offset, line in _lines(process):
            unreported = (done := reported(process)) is not None and done.get("terminal", 0) < offset
            for note in _notes(adapter, line):
                if isinstance(note, Spent):
                    self._usage = self._usage.plus(note.usage)
                    processes.work.facts["usage"] = self._usage._asdict()
                    continue
                final = note.text if isinstance(note, Said) else final
                failure = failure or (note.reason if isinstance(note, Failed) else None)
                progress = _progress(note)
                transcript.append(progress["text"])
                if unreported:
                    report(processes.work, progress, process.turn, {"terminal": offset})
        terminal = "\n".join(transcript)
        reply = Reply(final, process.ran(terminal=terminal).code, terminal)
        if failure or reply.exit_code:
            raise reply.no_result(f"{adapter.program} failed: {failure or process.exit}")
        self._exchange += [f"## You were asked\n\n{news}", f"## You answered\n\n{final}"]
        return reply


async def _lines(process: Process) -> AsyncIterator[tuple[int, str]]:
    """Each line, with the offset of its end."""
    position, partial = 0, b""
    while not process.exit:
        await process.wait(for_output=True)
        size = process.sizes.get("terminal", 0)
        for offset, data in process.spool("terminal").chunks(position, size):
            end = offset - len(partial)
            *lines, partial = (partial + data).split(b"\n")
            for line in lines:
                end += len(line) + 1
                yield end, line.decode("utf-8", "replace")
        position = size
    yield position, partial.decode("utf-8", "replace")


def _notes(adapter: Adapter, line: str) -> list[Note | str]:
    text = plain(line).strip()
    try:
        event = json.loads(text)
    except (ValueError, RecursionError):
        event = None
    return list(adapter.read(event)) if isinstance(event, dict) else [text] if text else []


def _progress(note: Note | str) -> Object:
    match note:
        case Said(text):
            kind = "message"
        case Called(tool, arguments):
            kind, text = "tool_call", f"{tool} {as_text(arguments)}"
        case Failed(text):
            kind = "error"
        case _:
            kind, text = "output", str(note)
    return {"type": kind, "text": mend(text[:_SHOWN])}
