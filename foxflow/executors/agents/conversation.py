"""A conversation with one agent, over any number of turns and nodes.

It goes on in the CLI's own session where that can be resumed, and otherwise afresh, with what was said so far in the
prompt. That text is kept beside the run's recordings, for the nodes that continue it.
"""

import os
from contextlib import suppress
from pathlib import Path

from foxflow.executors.agents.reply import Reply
from foxflow.executors.agents.speaker import Speaker
from foxflow.executors.process import Processes, transcript_path
from foxflow.model.session import Session
from foxflow.model.usage import Usage


class Conversation:
    def __init__(self, speaker: Speaker, processes: Processes, notice: str | None = None) -> None:
        self.speaker = speaker
        self._work = processes.work
        self._processes = processes
        self._notice = notice
        self._session: str | None = None
        self._spent = Usage()
        self._exchange = ""
        if earlier := self._work.ledger.session:
            self._take_up(earlier)

    @property
    def turns(self) -> int:
        return self._processes.turns

    async def say(self, message: str) -> Reply:
        if self._session and self.speaker.resumes:
            reply = await self._turn(message, self._session)
            if reply.obstacle or not reply.failure or reply.text or reply.usage.output_tokens:
                return self._remember(message, reply)
            self._notice = f"the session could not be resumed ({reply.failure})"
        if not self._exchange:
            return self._remember(message, await self._turn(message, None))
        cause = self._notice or f"{self.speaker.cli.name} cannot resume this session"
        self._notice, self._spent = f"{cause}; starting afresh, with the earlier exchange in the prompt", Usage()
        return self._remember(message, await self._turn(f"{self._exchange}## What is asked now\n\n{message}", None))

    async def _turn(self, prompt: str, session: str | None) -> Reply:
        reply, notice, self._notice = Reply(), self._notice, None
        try:
            await self.speaker.turn(prompt, reply, session, self._spent, notice)
        finally:
            usage = reply.usage if any(reply.usage) or reply.obstacle else Usage(unpriced=1)
            self._spent = self._spent.plus(usage)
            self._work.spend(self.speaker.cli.name, self.speaker.model, usage)
        self._session = reply.session or session
        return reply

    def _take_up(self, earlier: Session) -> None:
        with suppress(FileNotFoundError):  # its run has been removed
            self._exchange = Path(transcript_path(self._work.run.workspace, earlier.attempt)).read_text("utf-8")
        if (earlier.agent, earlier.cwd) == (self.speaker.cli.name, self._processes.cwd):
            self._session, self._spent = earlier.id, Usage(*earlier.spent)

    def _remember(self, message: str, reply: Reply) -> Reply:
        work = self._work
        self._exchange += f"## You were asked\n\n{message}\n\n## You answered\n\n{reply.text}\n\n"
        if work.is_continued:
            path = transcript_path(work.run.workspace, work.attempt_id)
            os.makedirs(os.path.dirname(path), exist_ok=True)
            Path(path).write_text(self._exchange, "utf-8")
        session = Session(self.speaker.cli.name, self._session, self._processes.cwd, work.attempt_id, self._spent)
        work.facts["session"] = session._asdict()
        return reply
