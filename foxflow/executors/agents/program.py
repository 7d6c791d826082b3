"""A `cli_cmd` agent: any program, of which nothing is known but its terminal."""

import re

from foxflow.executors.agents.conversation import Reply, terminal_tail
from foxflow.executors.agents.echo import without_echo
from foxflow.executors.agents.settings import Agent
from foxflow.executors.narration import narrate
from foxflow.executors.process import Process, Processes
from foxflow.executors.terminal_text import plain

_LONGEST_ARGUMENT = 100_000
_LONGEST_PROMPT_LINE = 4096
_SLOW_START = 5
"""A program that has printed nothing yet is given this many times as long to begin."""


class Program:
    _process: Process

    def __init__(self, agent: Agent, processes: Processes) -> None:
        self._agent = agent
        self._processes = processes
        self._limits = processes.work.run.config.limits

    async def begin(self, prompt: str) -> Reply:
        """Under `ask` the first turn is over when the output goes quiet, and otherwise at the exit."""
        self._process = await self._processes.start(self._argv(prompt), stdin=None, terminal=True)
        if self._agent.output_mode != "ask":
            await self._listen(None)
        elif await narrate(self._process, quiet=self._limits.ask_quiet * _SLOW_START):
            await self._listen(self._limits.ask_quiet)
        wanted = self._agent.output_mode == "session_summary"
        return self._reply(plain(self._process.text("terminal")).strip() if wanted else "")

    async def follow_up(self, message: str) -> Reply:
        line = re.sub(r"\s*[\x00-\x1f\x7f]+\s*", " ", message).strip()  # Enter would send it, and ^C is a signal
        asked_at = await self._process.type_line("ask", line)
        before = self._process.spool("terminal").read(max(asked_at - _LONGEST_PROMPT_LINE, 0), asked_at)

        def answer() -> str:
            return without_echo(before.decode("utf-8", "replace"), line, self._process.text("terminal", asked_at))

        await self._listen(self._limits.ask_quiet)
        while not answer() and await narrate(self._process):
            await self._listen(self._limits.ask_quiet)
        if not (reply := self._reply(answer())).text:
            raise reply.no_result("the agent exited without answering `ask`")
        return reply

    async def _listen(self, quiet: float | None) -> None:
        while not self._process.exit and await narrate(self._process, quiet=quiet):
            pass

    def _reply(self, text: str) -> Reply:
        terminal = terminal_tail(self._process)
        return Reply(text, self._process.exit and self._process.ran(terminal=terminal).code, terminal)

    def _argv(self, prompt: str) -> list[str]:
        path = self._processes.env["FOXFLOW_PROMPT_FILE"]
        if len(prompt.encode()) > _LONGEST_ARGUMENT or "\0" in prompt:
            prompt = f"Your instructions are in the file {path}. Read it and follow them."
        places = {"{prompt}": prompt, "{prompt_file}": path}
        pattern = re.compile("|".join(map(re.escape, places)))
        words = self._agent.command
        if not any(map(pattern.search, words)):
            return [*words, prompt]
        return [pattern.sub(lambda place: places[place[0]], word) for word in words]
