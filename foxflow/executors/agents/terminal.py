"""Reading a turn of a CLI that has no adapter, or runs its own interface: only its terminal's text is known."""

import re
from datetime import datetime
from functools import partial

from foxflow.executors.agents.provider_errors import provider_error_in
from foxflow.executors.agents.reply import AgentReply
from foxflow.executors.process import Process
from foxflow.executors.progress import log_output
from foxflow.terminal.text import plain_text

_LONGEST_ARGUMENT = 100_000
_TAIL_BYTES = 4096
_START_FACTOR = 5
"""A program that has printed nothing yet is given this many times as long to begin."""
_COMPARED_CHARACTERS = 256
"""On a busy machine the kernel drops parts of a long echo, though never its beginning."""


def as_argument(prompt: str, path: str) -> str:
    """Return the prompt as a command-line argument, or a pointer to its file if it cannot be one."""
    too_long = len(prompt.encode()) > _LONGEST_ARGUMENT or "\0" in prompt
    return f"Your instructions are in the file {path}. Read it and follow them." if too_long else prompt


def with_prompt(words: list[str], prompt: str, path: str) -> list[str]:
    """Return the command with the prompt where `{prompt}` or `{prompt_file}` stands, else last."""
    placeholders = {"{prompt}": as_argument(prompt, path), "{prompt_file}": path}
    pattern = re.compile("|".join(map(re.escape, placeholders)))
    if not any(map(pattern.search, words)):
        return [*words, placeholders["{prompt}"]]
    return [pattern.sub(lambda found: placeholders[found[0]], word) for word in words]


class TerminalReader:
    """Follows a program by its terminal, and fills in an `AgentReply`."""

    def __init__(self, process: Process, reply: AgentReply) -> None:
        self._process = process
        self._reply = reply
        self._quiet = process.context.run.config.limits.ask_quiet

    async def follow(self, *, whole: bool) -> None:
        """Read until the program exits. Its final message is the `whole` of its terminal, or just the end."""
        await self._log_until_quiet(None)
        self._read_tail()
        self._reply.text = self._reply.terminal
        if whole:
            self._reply.text = await self._process.read("terminal", lambda text: plain_text(text).strip())

    async def ask(self, message: str) -> None:
        """Wait for quiet, type the message, and take what comes before the next quiet."""
        process = self._process
        if await log_output(process, quiet=self._quiet * _START_FACTOR):
            await self._log_until_quiet(self._quiet)
        line = re.sub(r"\s*[\x00-\x1f\x7f]+\s*", " ", message).strip()  # Enter would send it, and ^C is a signal
        if process.exit:
            process.check_exit()
        asked_at = await process.type_line("ask", line)
        before = process.spool("terminal").read(max(asked_at - _TAIL_BYTES, 0), asked_at).decode("utf-8", "replace")
        read_answer = partial(process.read, "terminal", partial(without_echo, before, line), asked_at)
        await self._log_until_quiet(self._quiet)
        while not await read_answer() and await log_output(process):
            await self._log_until_quiet(self._quiet)
        self._read_tail()
        self._reply.text = await read_answer()
        if not self._reply.text:
            self._reply.failure = self._reply.failure or "it exited without answering `ask`"

    async def _log_until_quiet(self, quiet: float | None) -> None:
        while not self._process.exit and await log_output(self._process, quiet=quiet):
            pass

    def _read_tail(self) -> None:
        """Keep the terminal's end. Only if the program has failed are its last lines an error, and not a model's."""
        reply, ended = self._reply, self._process.exit
        reply.terminal = plain_text(self._process.tail("terminal", _TAIL_BYTES)).strip()
        for line in reply.terminal.splitlines()[-3:] if ended and ended.code and not ended.dismissed else ():
            if provider_error := provider_error_in(line, datetime.now()):
                reply.provider_error, reply.failure = provider_error, line


def without_echo(before: str, typed: str, after: str) -> str:
    """Return `after` as plain text, less the echo of `typed` and a return of the prompt at which `before` ended."""
    first_line, ended, rest = after.partition("\n")
    still_echoing = not ended and _printed_characters(typed).startswith(_printed_characters(first_line))
    if still_echoing or _printed_characters(first_line) == _printed_characters(typed):
        after = rest
    finished, _, unfinished = plain_text(after).rpartition("\n")
    prompt = plain_text(before).rpartition("\n")[2]
    return (finished if unfinished == prompt else f"{finished}\n{unfinished}").strip()


def _printed_characters(line: str) -> str:
    """Return a line's start without white space, since a line editor wraps its echo with some of its own."""
    return "".join(plain_text(line.replace("\r", "")).split())[:_COMPARED_CHARACTERS]
