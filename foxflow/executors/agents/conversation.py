"""A conversation with one agent, over any number of turns and nodes.

It goes on in the CLI's own session where that can be resumed, and otherwise afresh, with what was said so far in the
prompt. That text is kept beside the run's recordings, for the nodes that continue it, in this run or in a fork.

Each session is journalled as it opens, in a checkpoint, so that the conversation outlasts a reboot in mid-turn.
"""

import asyncio
from contextlib import suppress
from functools import partial
from pathlib import Path

from foxflow.executors.agents.adapter import Denied
from foxflow.executors.agents.push import push_instructions
from foxflow.executors.agents.reply import AgentReply
from foxflow.executors.agents.turn import TurnRunner, record_usage
from foxflow.executors.attempt_files import transcript_path
from foxflow.executors.context import AttemptContext
from foxflow.executors.process import Processes
from foxflow.model.attempt import Checkpoint, Session
from foxflow.model.errors import FoxflowError
from foxflow.model.usage import Usage
from foxflow.model.values import Json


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
        self._transcript_attempt = self._context.attempt_id
        self._checkpoint = Checkpoint()

    @property
    def turns(self) -> int:
        """How many processes the attempt has started."""
        return self._processes.turns

    @property
    def fixes(self) -> int:
        """How many times `verify` has sent the agent back."""
        return self._checkpoint.fixes

    async def restore(self, checkpoint: Checkpoint | None) -> None:
        """Load the conversation of a lost attempt's checkpoint, else the one that the node continues, if any."""
        if checkpoint:
            self._checkpoint, self._context.session = checkpoint, checkpoint.session
        if (earlier := self._checkpoint.session or self._context.log.session) is None:
            return
        self._transcript_attempt = earlier.attempt
        path = Path(transcript_path(self._context.run.workspace, earlier.attempt))
        with suppress(FileNotFoundError):  # its run has been removed
            self._transcript = await asyncio.to_thread(path.read_text, "utf-8")
        if (earlier.agent, earlier.cwd) == (self.runner.cli.name, self._processes.cwd):
            self._session, self._spent = earlier.id, Usage(*earlier.spent)

    def add_notice(self, notice: str) -> None:
        """Have this logged when the next turn starts."""
        self._notices.append(notice)

    def begin_check(self, result: Json) -> None:
        """Journal that the agent's work is over, unless `verify` finds fault with it."""
        self._save_checkpoint(self._checkpoint._replace(awaits_verify=True, result=result), self._session)

    def begin_fix(self) -> None:
        """Journal that `verify` sends the agent back."""
        self._save_checkpoint(self._checkpoint._replace(awaits_verify=False, fixes=self.fixes + 1), self._session)

    async def send(self, message: str, *, if_resumed: str | None = None) -> AgentReply:
        """Run a turn on this message, in the same session if it can be resumed, and return the reply.

        `if_resumed` takes the place of a message that the session has had already.
        """
        name = self.runner.cli.name
        cause = f"{name} cannot resume this conversation"
        if self._session and self.runner.resumes:
            reply = await self._turn(if_resumed or message, self._session)
            if reply.provider_error or not reply.failure or reply.text or reply.usage.output_tokens:
                return await self._save(message, reply)
            cause = f"{name} could not resume this conversation ({reply.failure})"
        prompt, self._spent = message, Usage()
        if self._transcript:
            self.add_notice(f"{cause}, so it starts afresh, with the earlier exchange in its prompt")
            prompt = f"{self._transcript}## What is asked now\n\n{message}"
        elif if_resumed:
            self.add_notice(f"{cause}, so it starts afresh")
        return await self._save(message, await self._turn(prompt, None))

    async def _turn(self, prompt: str, session: str | None) -> AgentReply:
        turn = self.turns
        reply, notice, self._notices = AgentReply(), "\n".join(self._notices), []
        try:
            on_session = partial(self._save_checkpoint, self._checkpoint)
            await self.runner.run_turn(prompt, reply, session, self._spent, notice or None, on_session)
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
        self._transcript_attempt = context.attempt_id
        context.session = self._as_session(self._session)
        return reply

    def _save_checkpoint(self, checkpoint: Checkpoint, session: str | None) -> None:
        self._checkpoint = checkpoint._replace(session=self._as_session(session))
        self._context.log.save_checkpoint(self._checkpoint)

    def _as_session(self, session: str | None) -> Session:
        return Session(self.runner.cli.name, session, self._processes.cwd, self._transcript_attempt, self._spent)


def _write_transcript(transcript: str, context: AttemptContext) -> None:
    # The next agent has a push command of its own, and would be refused if it ran this one.
    text = context.run.mask.text(transcript.replace(f"\n\n{push_instructions(context)}", ""))
    path = transcript_path(context.run.workspace, context.attempt_id)
    draft = Path(f"{path}.part")  # a canceled attempt may be continued while this thread is still writing
    draft.parent.mkdir(parents=True, exist_ok=True)
    draft.write_text(text, "utf-8")
    draft.replace(path)
