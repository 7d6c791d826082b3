"""Dropping old tool output, which is most of a long conversation and can be had again."""

from dataclasses import replace

from pydantic_ai import RunContext
from pydantic_ai.messages import ModelMessage, ModelRequest, ModelRequestPart, ToolReturnPart

from foxflow.fox.job import Job

_PRUNED = "[This old output was dropped to save room. Make the call again if you need it.]"
_WORTH_PRUNING = 500


async def prune(ctx: RunContext[Job], messages: list[ModelMessage]) -> list[ModelMessage]:
    """Once output fills half of the window, keep the newest quarter's worth, and whatever the model has yet to see.

    Going in such steps leaves the provider's cache of the conversation good for the requests between them.
    """
    quarter = ctx.deps.window  # in characters, at about four to a token
    sizes = [sum(map(_size, message.parts)) if isinstance(message, ModelRequest) else 0 for message in messages]
    if sum(sizes) <= 2 * quarter:
        return messages
    first_kept = next((index for index in range(len(sizes)) if sum(sizes[index:]) <= quarter), len(sizes) - 1)
    return [*map(_pruned, messages[:first_kept]), *messages[first_kept:]]


def _size(part: ModelRequestPart) -> int:
    """A skill's instructions and a person's answer are still in force, however old."""
    if not isinstance(part, ToolReturnPart) or part.tool_name in ("skill", "ask"):
        return 0
    size = len(part.model_response_str())
    return size if size > _WORTH_PRUNING else 0


def _pruned(message: ModelMessage) -> ModelMessage:
    if not isinstance(message, ModelRequest):
        return message
    return replace(message, parts=[_emptied(part) if _size(part) else part for part in message.parts])


def _emptied(part: ModelRequestPart) -> ModelRequestPart:
    assert isinstance(part, ToolReturnPart)
    return ToolReturnPart(part.tool_name, _PRUNED, part.tool_call_id, outcome=part.outcome)
