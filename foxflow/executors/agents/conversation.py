"""A conversation with one agent, over any number of turns and nodes.

It goes on in the CLI's own session where that can be resumed, and otherwise afresh, with what was said so far in the
prompt. That text is kept beside the run's recordings, for the nodes that continue it, in this run or in a fork.
"""

import asyncio
from contextlib import suppress
from pathlib import Path

from foxflow.executors.agents.adapter import Denied
from foxflow.executors.agents.push import push_instructions
from foxflow.executors.agents.reply import AgentReply
from foxflow.executors.agents.turn import TurnRunner, record_usage
from foxflow.executors.attempt_files import transcript_path
from foxflow.executors.context import AttemptContext
from foxflow.executors.process import Processes
from foxflow.model.attempt import Session
from foxflow.model.errors import FoxflowError
from foxflow.model.usage import Usage


class Conversation:
    """The turns that one attempt has with one agent, with their transcript, usage and denials."""

    def __init__(self, runner: TurnRunner, processes: Processes) -> None:
        self.runner = runner
        self._context = processes.context
        self._processes = processes
        self.denials: list[Denied] = []
        self._notices: list[str] = []
        self._session: str | None = None
        self._spent = Usage()
        self._transcript = ""

    @property
    def turns(self) -> int:
        """How many processes the attempt has started."""
        return self._processes.turns

    async def restore(self) -> None:
        """Load the earlier conversation that the attempt continues, if there is one."""
        if (earlier := self._context.log.session) is None:
            return
        path = Path(transcript_path(self._context.run.workspace, earlier.attempt))
        with suppress(FileNotFoundError):  # its run has been removed
            self._transcript = await asyncio.to_thread(path.read_text, "utf-8")
        if (earlier.agent, earlier.cwd) == (self.runner.cli.name, self._processes.cwd):
            self._session, self._spent = earlier.id, Usage(*earlier.spent)

    def add_notice(self, notice: str) -> None:
        """Have this logged when the next turn starts."""
        self._notices.append(notice)

    async def send(self, message: str) -> AgentReply:
        """Run a turn on this message, in the same session if it can be resumed, and return the reply."""
        name = self.runner.cli.name
        cause = f"{name} cannot resume this conversation"
        if self._session and self.runner.resumes:
            reply = await self._turn(message, self._session)
            if reply.provider_error or not reply.failure or reply.text or reply.usage.output_tokens:
                return await self._save(message, reply)
            cause = f"{name} could not resume this conversation ({reply.failure})"
        prompt, self._spent = message, Usage()
        if self._transcript:
            self.add_notice(f"{cause}, so it starts afresh, with the earlier exchange in its prompt")
            prompt = f"{self._transcript}## What is asked now\n\n{message}"
        return await self._save(message, await self._turn(prompt, None))

    async def _turn(self, prompt: str, session: str | None) -> AgentReply:
        turn = self.turns
        reply, notice, self._notices = AgentReply(), "\n".join(self._notices), []
        try:
            await self.runner.run_turn(prompt, reply, session, self._spent, notice or None)
        except FoxflowError as error:
            if error.code != "EEXEC":  # an agent that could not start has cost nothing
                await self._record_turn_usage(turn, reply)
            raise
        await self._record_turn_usage(turn, reply)
        self._session = reply.session or session
        self.denials += reply.denials
        return reply

    async def _record_turn_usage(self, turn: int, reply: AgentReply) -> None:
        usage = reply.usage if any(reply.usage) or reply.provider_error else Usage(unpriced=1)
        self._spent = self._spent.plus(usage)
        await record_usage(self._context, turn, self.runner.cli.name, reply.model or self.runner.model, usage)

    async def _save(self, message: str, reply: AgentReply) -> AgentReply:
        """Add the turn to the transcript, and leave the session for the attempts that continue it."""
        context = self._context
        self._transcript += f"## You were asked\n\n{message}\n\n## You answered\n\n{reply.text}\n\n"
        await asyncio.to_thread(_write_transcript, self._transcript, context)
        name, cwd = self.runner.cli.name, self._processes.cwd
        context.session = Session(name, self._session, cwd, context.attempt_id, self._spent)
        return reply


def _write_transcript(transcript: str, context: AttemptContext) -> None:
    # The next agent has a push command of its own, and would be refused if it ran this one.
    text = context.run.mask.text(transcript.replace(f"\n\n{push_instructions(context)}", ""))
    path = transcript_path(context.run.workspace, context.attempt_id)
    draft = Path(f"{path}.part")  # a canceled attempt may be continued while this thread is still writing
    draft.parent.mkdir(parents=True, exist_ok=True)
    draft.write_text(text, "utf-8")
    draft.replace(path)
