"""Handing work to a sub-agent. It is the same agent on a narrower job, so the policy and the limits hold for it too."""

import asyncio
import os
from dataclasses import replace
from typing import Annotated

from pydantic import Field
from pydantic_ai import RunContext
from pydantic_ai.exceptions import UnexpectedModelBehavior

from foxflow.executors.agents.controls import ToolName
from foxflow.executors.agents.prompt import role_text
from foxflow.fox.job import Job
from foxflow.model.durations import format_duration
from foxflow.model.errors import FoxflowError

_DEEPEST = 2
_USUAL_TOOLS = frozenset({"read", "list", "search"})


async def task(
    ctx: RunContext[Job],
    role: str,
    prompt: str,
    tools: list[ToolName] | None = None,
    timeout: Annotated[float, Field(gt=0, le=1800)] = 600,
) -> str:
    """Hand a piece of work to a sub-agent, and get its final message. It sees only `prompt`, so say everything there.

    Args:
        role: The name of a listed role, or a few words on who it is.
        prompt: The work, and what to report back.
        tools: Those of your own tools that it may use. By default read, list and search.
        timeout: The seconds that it has.
    """
    assert ctx.agent
    job = ctx.deps
    granted = job.tools & (_USUAL_TOOLS if tools is None else set(tools))
    if len(job.deadlines) + 1 == _DEEPEST:
        granted -= {"task"}
    instructions = role_text(role, job.project, os.environ)
    try:
        async with asyncio.timeout(timeout) as deadline:
            narrower = replace(job, role=instructions, tools=granted, deadlines=(*job.deadlines, deadline), aside=True)
            done = await ctx.agent.run(prompt, deps=narrower, usage=ctx.usage, usage_limits=job.limits)
    except TimeoutError:
        raise FoxflowError("ETIMEOUT", f"the sub-agent was stopped after {format_duration(timeout)}") from None
    except UnexpectedModelBehavior as error:
        raise FoxflowError("EAGENT", f"the sub-agent failed: {error.message}") from None
    return str(done.output)
