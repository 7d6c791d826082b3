"""One turn of a program of which nothing is known but its terminal."""

import re

from foxflow.executors.agents import obstacles
from foxflow.executors.agents.echo import without_echo
from foxflow.executors.agents.reply import Reply
from foxflow.executors.process import Process
from foxflow.executors.progress import log_output
from foxflow.terminal.text import plain_text

_LONGEST_ARGUMENT = 100_000
_TAIL_BYTES = 4096
_SLOW_START = 5
"""A program that has printed nothing yet is given this many times as long to begin."""


def as_argument(prompt: str, path: str) -> str:
    too_long = len(prompt.encode()) > _LONGEST_ARGUMENT or "\0" in prompt
    return f"Your instructions are in the file {path}. Read it and follow them." if too_long else prompt


def with_prompt(words: list[str], prompt: str, path: str) -> list[str]:
    """The prompt goes where `{prompt}` or `{prompt_file}` stands, else last."""
    places = {"{prompt}": as_argument(prompt, path), "{prompt_file}": path}
    pattern = re.compile("|".join(map(re.escape, places)))
    if not any(map(pattern.search, words)):
        return [*words, places["{prompt}"]]
    return [pattern.sub(lambda place: places[place[0]], word) for word in words]


class Program:
    def __init__(self, process: Process, reply: Reply) -> None:
        self._process = process
        self._reply = reply
        self._quiet = process.context.run.config.limits.ask_quiet

    async def follow(self, *, whole: bool) -> None:
        """To its exit. Its final message is the `whole` of its terminal, or just the end."""
        await self._listen(None)
        self._conclude()
        self._reply.text = plain_text(self._process.text("terminal")).strip() if whole else self._reply.terminal

    async def question(self, message: str) -> None:
        """Wait for quiet, type the message, and take what comes before the next quiet."""
        process = self._process
        if await log_output(process, quiet=self._quiet * _SLOW_START):
            await self._listen(self._quiet)
        line = re.sub(r"\s*[\x00-\x1f\x7f]+\s*", " ", message).strip()  # Enter would send it, and ^C is a signal
        if process.exit:
            process.ran()
        asked_at = await process.type_line("ask", line)
        before = process.spool("terminal").read(max(asked_at - _TAIL_BYTES, 0), asked_at).decode("utf-8", "replace")

        def answer() -> str:
            return without_echo(before, line, process.text("terminal", asked_at))

        await self._listen(self._quiet)
        while not answer() and await log_output(process):
            await self._listen(self._quiet)
        self._conclude()
        self._reply.text = answer()
        if not self._reply.text:
            self._reply.failure = self._reply.failure or "it exited without answering `ask`"

    async def _listen(self, quiet: float | None) -> None:
        while not self._process.exit and await log_output(self._process, quiet=quiet):
            pass

    def _conclude(self) -> None:
        reply = self._reply
        reply.terminal = plain_text(self._process.text("terminal", -_TAIL_BYTES)).strip()
        for line in reply.terminal.splitlines()[-3:]:
            if obstacle := obstacles.in_message(line):
                reply.obstacle, reply.failure = obstacle, line
