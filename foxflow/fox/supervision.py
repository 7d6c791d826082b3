"""The way of every tool call: the policy, the `before_tool` hook, a person if need be, the tool, `after_tool`."""

from pydantic_ai import RunContext
from pydantic_ai.capabilities import AbstractCapability, ValidatedToolArgs, WrapToolExecuteHandler
from pydantic_ai.exceptions import ToolFailed, ToolFailedError, ToolRetryError
from pydantic_ai.messages import ToolCallPart, ToolReturnPart
from pydantic_ai.tools import ToolDefinition

from foxflow.executors.agents.adapter import Called
from foxflow.executors.agents.guard import REFUSAL
from foxflow.fox.clipping import clipped
from foxflow.fox.hooks import complaint_of
from foxflow.fox.job import Job
from foxflow.fox.policy import Objection, objection_to
from foxflow.model.errors import FoxflowError, as_failure
from foxflow.model.values import replace_surrogates

_LONGEST_OUTPUT = 30_000
_MISTAKES = (FoxflowError, OSError, ValueError, ToolFailedError, ToolRetryError)
"""What fails one call and not the turn: the model is told, and may mend it."""


class Supervision(AbstractCapability[Job]):
    async def wrap_tool_execute(
        self,
        ctx: RunContext[Job],
        *,
        call: ToolCallPart,
        tool_def: ToolDefinition,
        args: ValidatedToolArgs,
        handler: WrapToolExecuteHandler,
    ) -> object:
        job, called = ctx.deps, Called(call.tool_name, args)
        job.audience.tell(called)
        files, failed, admitted = [], False, False
        try:
            await _admit(called, job)
            admitted = True
            returned = ToolReturnPart(call.tool_name, await handler(args))
            output, files = returned.model_response_str(), returned.files
        except _MISTAKES as error:
            output, failed = as_failure(error)["message"] if isinstance(error, OSError) else str(error), True
        if admitted and (complaint := await complaint_of("after_tool", called, job, output=output, failed=failed)):
            output += f"\n\n{complaint}"
        # A character for each token of the window is about a quarter of it.
        output = replace_surrogates(clipped(output, min(_LONGEST_OUTPUT, job.window)))
        job.audience.returned(called, output, failed=failed)
        if failed:
            raise ToolFailed(output)
        return [output, *files] if files else output


async def _admit(call: Called, job: Job) -> None:
    """The hook comes before the question, so that nobody approves a call in vain."""
    objection = objection_to(call, job)
    if objection and (objection.final or job.assignment.approval == "deny"):
        raise _denial(objection, job)
    if complaint := await complaint_of("before_tool", call, job):
        raise FoxflowError("EPOLICY", complaint)
    if objection:
        with job.off_the_clock():
            answer = job.audience.approve(call, objection.reason)
        if not answer.approved:
            raise _denial(objection._replace(reason=f"the person said no. {answer.comment or ''}".strip()), job)


def _denial(objection: Objection, job: Job) -> FoxflowError:
    job.record.denied = True
    job.audience.tell(objection.denial)
    return FoxflowError("EPOLICY", f"{REFUSAL}: {objection.reason}")
