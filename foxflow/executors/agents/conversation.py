"""A conversation with one agent, over any number of turns and nodes.

It goes on in the CLI's own session where that can be resumed, and otherwise afresh, with what was said so far in the
prompt. That text is kept beside the run's recordings, for the nodes that continue it, in this run or in a fork.
"""

import os
from contextlib import suppress
from pathlib import Path

from foxflow.executors.agents.adapter import Denied
from foxflow.executors.agents.prompt import how_to_push
from foxflow.executors.agents.reply import Reply
from foxflow.executors.agents.spending import declare
from foxflow.executors.agents.turn import TurnRunner
from foxflow.executors.process import Processes, transcript_path
from foxflow.model.attempt import Session
from foxflow.model.errors import FoxflowError
from foxflow.model.usage import Usage


class Conversation:
    def __init__(self, speaker: TurnRunner, processes: Processes) -> None:
        self.speaker = speaker
        self._context = processes.context
        self._processes = processes
        self.denials: list[Denied] = []
        self._notices: list[str] = []
        self._session: str | None = None
        self._spent = Usage()
        self._exchange = ""
        if earlier := self._context.log.session:
            self._take_up(earlier)

    @property
    def turns(self) -> int:
        return self._processes.turns

    def note(self, notice: str) -> None:
        """Have this logged when the next turn starts."""
        self._notices.append(notice)

    async def say(self, message: str) -> Reply:
        name = self.speaker.cli.name
        cause = f"{name} cannot resume this conversation"
        if self._session and self.speaker.resumes:
            reply = await self._turn(message, self._session)
            if reply.obstacle or not reply.failure or reply.text or reply.usage.output_tokens:
                return self._remember(message, reply)
            cause = f"{name} could not resume this conversation ({reply.failure})"
        prompt, self._spent = message, Usage()
        if self._exchange:
            self.note(f"{cause}, so it starts afresh, with the earlier exchange in its prompt")
            prompt = f"{self._exchange}## What is asked now\n\n{message}"
        return self._remember(message, await self._turn(prompt, None))

    async def _turn(self, prompt: str, session: str | None) -> Reply:
        turn = self.turns
        reply, notice, self._notices = Reply(), "\n".join(self._notices), []
        try:
            await self.speaker.turn(prompt, reply, session, self._spent, notice or None)
        except FoxflowError as error:
            if error.code != "EEXEC":  # an agent that could not start has cost nothing
                await self._account(turn, reply)
            raise
        await self._account(turn, reply)
        self._session = reply.session or session
        self.denials += reply.denials
        return reply

    async def _account(self, turn: int, reply: Reply) -> None:
        usage = reply.usage if any(reply.usage) or reply.obstacle else Usage(unpriced=1)
        self._spent = self._spent.plus(usage)
        await declare(self._context, turn, self.speaker.cli.name, reply.model or self.speaker.model, usage)

    def _take_up(self, earlier: Session) -> None:
        with suppress(FileNotFoundError):  # its run has been removed
            self._exchange = Path(transcript_path(self._context.run.workspace, earlier.attempt)).read_text("utf-8")
        if (earlier.agent, earlier.cwd) == (self.speaker.cli.name, self._processes.cwd):
            self._session, self._spent = earlier.id, Usage(*earlier.spent)

    def _remember(self, message: str, reply: Reply) -> Reply:
        context = self._context
        self._exchange += f"## You were asked\n\n{message}\n\n## You answered\n\n{reply.text}\n\n"
        path = transcript_path(context.run.workspace, context.attempt_id)
        os.makedirs(os.path.dirname(path), exist_ok=True)
        # The next agent has a push command of its own, and would be refused if it ran this one.
        Path(path).write_text(context.run.mask.text(self._exchange.replace(f"\n\n{how_to_push(context)}", "")), "utf-8")
        session = Session(self.speaker.cli.name, self._session, self._processes.cwd, context.attempt_id, self._spent)
        context.session = session
        return reply
