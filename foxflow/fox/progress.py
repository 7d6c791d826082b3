"""Reporting progress to the observer: what the model says, what that costs, and when a request is sent again."""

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
from foxflow.fox.context import AgentContext
from foxflow.fox.observer import Observer
from foxflow.model.usage import Usage

_REQUEST_ATTEMPTS = 5
_LONGEST_WAIT = 60


class ProgressReporter(AbstractCapability[AgentContext]):
    """Passes the model's text and usage on to the observer."""

    async def on_event(self, ctx: RunContext[AgentContext], *, event: AgentStreamEvent) -> None:
        match event:
            case (
                PartStartEvent(part=TextPart(content=piece)) | PartDeltaEvent(delta=TextPartDelta(content_delta=piece))
            ):
                if not ctx.deps.internal:
                    ctx.deps.observer.on_text(piece)
            case ToolResultEvent(part=ToolReturnPart(outcome="retried") as part):
                ctx.deps.observer.on_notice(f"a call of {part.tool_name} went back to the model: {part.content}")

    async def after_model_request(
        self, ctx: RunContext[AgentContext], *, request_context: ModelRequestContext, response: ModelResponse
    ) -> ModelResponse:
        observer, used = ctx.deps.observer, response.usage
        cost, unpriced = float(used.cost or 0), int(used.cost is None)
        observer.on_note(Spent(Usage(used.input_tokens, used.output_tokens, cost, unpriced, used.cache_read_tokens)))
        if not ctx.deps.internal and (text := (response.text or "").strip()):
            observer.on_note(Said(text))
        return response


def request_retries(observer: Observer) -> RetryOnModelErrors[AgentContext]:
    """Return the capability that sends a request again after a passing error, and tells the observer."""

    def is_worth_waiting(error: Exception) -> bool:
        if not (isinstance(error, ModelAPIError) and isinstance(error, TRANSIENT_MODEL_ERRORS)):
            return False
        if is_soon := (error.retry_after or 0) <= _LONGEST_WAIT:
            observer.on_note(Retrying(str(error), getattr(error, "status_code", None)))
        return is_soon

    return RetryOnModelErrors(retry_on=is_worth_waiting, max_attempts=_REQUEST_ATTEMPTS, max_delay=_LONGEST_WAIT)
