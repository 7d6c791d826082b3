"""Putting a summary in the place of a conversation that has grown too long."""

from collections.abc import Iterator
from dataclasses import replace

from pydantic_ai import Agent, RunContext
from pydantic_ai.capabilities import AbstractCapability, CompactionRequest, CompactionResult
from pydantic_ai.messages import (
    CompactionPart,
    ModelMessage,
    ModelRequest,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)

from foxflow.fox.clipping import clipped
from foxflow.fox.job import Job
from foxflow.fox.narration import Narration, retries

_INSTRUCTIONS = """\
Summarise this conversation for the coding agent in it, which will go on from your summary alone. Keep what was asked, \
each constraint and decision, what was learned, which files were changed, and what is left to do."""


class Summary(AbstractCapability[Job]):
    async def compact_history(self, ctx: RunContext[Job], request: CompactionRequest) -> CompactionResult | None:
        """The latest response stays, since the request being answered may hold the results of its calls."""
        job, older, latest = ctx.deps, request.messages[:-2], request.messages[-2:]
        if len(older) < 2:
            return None
        writer = Agent(
            request.conversation_request.model,
            instructions=_INSTRUCTIONS,
            deps_type=Job,
            capabilities=[Narration(), retries(job.audience)],
        )
        transcript = clipped("\n\n".join(_told(older)), 2 * job.window)
        summary = (await writer.run(transcript, deps=replace(job, aside=True))).output
        job.audience.remark("the conversation was summarised, to fit the context window")
        part = CompactionPart(f"{summary}\n\n## What you are working on\n\n{clipped(str(ctx.prompt), job.window)}")
        return CompactionResult(messages=[ModelRequest([part]), *latest], part=part, handler="fox", kept_from=1)


def _told(messages: list[ModelMessage]) -> Iterator[str]:
    for part in (part for message in messages for part in message.parts):
        match part:
            case CompactionPart():
                yield f"Earlier: {part.content}"
            case UserPromptPart():
                yield f"User: {part.content}"
            case TextPart():
                yield f"Agent: {part.content}"
            case ToolCallPart():
                yield f"Agent calls {part.tool_name}: {part.args_as_json_str()}"
            case ToolReturnPart():
                yield f"{part.tool_name} gives: {part.model_response_str()}"
