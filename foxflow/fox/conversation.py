"""A conversation, turn by turn."""

from dataclasses import replace

from pydantic_ai import Agent, capture_run_messages
from pydantic_ai.exceptions import AgentRunError, ModelRequestRejectedError, UnexpectedModelBehavior, UserError
from pydantic_ai.models import Model
from pydantic_ai.output import OutputSpec
from pydantic_ai.usage import RunUsage

from foxflow.executors.agents.adapter import Began
from foxflow.fox import result
from foxflow.fox.job import Job, Record
from foxflow.fox.models import explained
from foxflow.fox.result import Result
from foxflow.fox.sessions import load_session, new_session, save_session

_RESULT_NOW = "Now give the result of that work."


class Conversation:
    """It has an id of its own even when it resumes another, which thus stays as it was for a retry or a fork."""

    def __init__(self, agent: Agent[Job, str], model: Model, job: Job) -> None:
        self._agent = agent
        self._model = model
        self._job = job
        earlier = job.assignment.session
        self._messages = load_session(job.workspace, earlier) if earlier else []
        self.session = new_session()
        job.audience.tell(Began(self.session, model.model_name))

    async def say(self, prompt: str) -> str | Result:
        """The model's final message, or the result if it gave one. However the turn ends, the session is saved."""
        job, usage = replace(self._job, record=Record()), RunUsage()
        try:
            with Agent.parallel_tool_call_execution_mode("sequential"):
                return await self._turn(prompt, job, usage)
        except (AgentRunError, UserError) as error:
            raise explained(error, self._model, job.assignment.max_turns) from None
        finally:
            save_session(job.workspace, self.session, self._messages, job.assignment.secrets)

    async def _turn(self, prompt: str, job: Job, usage: RunUsage) -> str | Result:
        schema = job.assignment.schema
        if schema is None and not (job.assignment.pushes and job.tools):
            return await self._run(prompt, str, job, usage)
        if not job.tools:
            return await self._run(prompt, result.as_message(job, self._model), replace(job, aside=True), usage)
        said = await self._run(prompt, [result.as_tool(job), str], job, usage)
        if isinstance(said, Result) or job.record.pushed:
            return said
        if written := await result.in_message(said, job):
            return written
        # After a denial the work is likely undone, and a model that has to fill in a schema would make it up.
        return said if schema is None or job.record.denied else await self._insist(job, usage) or said

    async def _insist(self, job: Job, usage: RunUsage) -> str | Result | None:
        bare = replace(job, tools=frozenset(), aside=True)
        try:
            return await self._run(_RESULT_NOW, result.as_message(job, self._model), bare, usage)
        except (UnexpectedModelBehavior, ModelRequestRejectedError) as error:
            job.audience.remark(f"the model gave no result when it was asked for that alone: {error.message}")
            return None

    async def _run(self, prompt: str, output: OutputSpec[str | Result], job: Job, usage: RunUsage) -> str | Result:
        with capture_run_messages() as messages:
            try:
                done = await self._agent.run(
                    prompt,
                    output_type=output,
                    message_history=self._messages,
                    deps=job,
                    usage=usage,
                    usage_limits=job.limits,
                )
            finally:
                self._messages = list(messages) or self._messages
        return done.output
