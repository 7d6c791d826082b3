"""Telling the audience what the model says, what that costs, and when a request is sent again."""

from pydantic_ai import RunContext
from pydantic_ai.capabilities import TRANSIENT_MODEL_ERRORS, AbstractCapability, RetryOnModelErrors
from pydantic_ai.exceptions import ModelAPIError
from pydantic_ai.messages import (
    AgentStreamEvent,
    ModelResponse,
    PartDeltaEvent,
    PartStartEvent,
    TextPart,
    TextPartDelta,
    ToolResultEvent,
    ToolReturnPart,
)
from pydantic_ai.models import ModelRequestContext

from foxflow.executors.agents.adapter import Retrying, Said, Spent
from foxflow.fox.audience import Audience
from foxflow.fox.job import Job
from foxflow.model.usage import Usage

_ATTEMPTS = 5
_LONGEST_WAIT = 60


class Narration(AbstractCapability[Job]):
    async def on_event(self, ctx: RunContext[Job], *, event: AgentStreamEvent) -> None:
        match event:
            case (
                PartStartEvent(part=TextPart(content=piece)) | PartDeltaEvent(delta=TextPartDelta(content_delta=piece))
            ):
                if not ctx.deps.aside:
                    ctx.deps.audience.stream(piece)
            case ToolResultEvent(part=ToolReturnPart(outcome="retried") as part):
                ctx.deps.audience.remark(f"a call of {part.tool_name} went back to the model: {part.content}")

    async def after_model_request(
        self, ctx: RunContext[Job], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        audience, used = ctx.deps.audience, response.usage
        cost, unpriced = float(used.cost or 0), int(used.cost is None)
        audience.tell(Spent(Usage(used.input_tokens, used.output_tokens, cost, unpriced, used.cache_read_tokens)))
        if not ctx.deps.aside and (text := (response.text or "").strip()):
            audience.tell(Said(text))
        return response


def retries(audience: Audience) -> RetryOnModelErrors[Job]:
    def is_worth_waiting(error: Exception) -> bool:
        if not (isinstance(error, ModelAPIError) and isinstance(error, TRANSIENT_MODEL_ERRORS)):
            return False
        if is_soon := (error.retry_after or 0) <= _LONGEST_WAIT:
            audience.tell(Retrying(str(error), getattr(error, "status_code", None)))
        return is_soon

    return RetryOnModelErrors(retry_on=is_worth_waiting, max_attempts=_ATTEMPTS, max_delay=_LONGEST_WAIT)
