"""Noticing a model that goes round in circles. Calls whose results change, as in polling, are progress."""

import json
from dataclasses import dataclass, field, replace

from pydantic_ai import RunContext
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.messages import ModelMessage, ModelRequest, ModelResponse, ToolReturnPart, UserPromptPart

from foxflow.fox.job import Job
from foxflow.model.errors import FoxflowError

_ROUNDS = 3
_LONGEST_CIRCLE = 4
_WARNING = "You keep making the same calls and getting the same results. Do something else, or stop and say why."


@dataclass
class Repetition(AbstractCapability[Job]):
    steps: list[int] = field(default_factory=list)
    warned: bool = False

    async def for_run(self, ctx: RunContext[Job]) -> "Repetition":
        return Repetition()

    async def process_history(self, ctx: RunContext[Job], messages: list[ModelMessage]) -> list[ModelMessage]:
        match messages:
            case [*earlier, ModelResponse() as response, ModelRequest() as request] if response.tool_calls:
                self.steps.append(_fingerprint(response, request))
            case _:
                return messages
        if not self._is_circling():
            return messages
        if self.warned:
            raise FoxflowError("ELIMIT", "the model went on repeating the same calls after that was pointed out")
        self.warned = True
        ctx.deps.audience.remark("the model is repeating the same calls, and was told so")
        return [*earlier, response, replace(request, parts=[*request.parts, UserPromptPart(_WARNING)])]

    def _is_circling(self) -> bool:
        lengths = range(1, _LONGEST_CIRCLE + 1)
        return any(self.steps[-length * _ROUNDS :] == self.steps[-length:] * _ROUNDS for length in lengths)


def _fingerprint(response: ModelResponse, request: ModelRequest) -> int:
    calls = [(call.tool_name, call.args_as_dict()) for call in response.tool_calls]
    results = [part.model_response_str() for part in request.parts if isinstance(part, ToolReturnPart)]
    return hash(json.dumps([calls, results], sort_keys=True))
