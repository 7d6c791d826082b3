"""The tools that turn to someone else: `task` to a sub-agent, and `ask` to a person.

A sub-agent is the same agent with a narrower context, so the policy and the limits hold for it too.
"""

import asyncio
import os
from dataclasses import replace
from typing import Annotated

from pydantic import Field
from pydantic_ai import RunContext
from pydantic_ai.exceptions import UnexpectedModelBehavior

from foxflow.executors.agents.controls import ToolName
from foxflow.executors.agents.roles import find_role
from foxflow.fox.context import AgentContext
from foxflow.model.durations import format_duration
from foxflow.model.errors import FoxflowError
from foxflow.model.values import Object, encode
from foxflow.model.waits import Question
from foxflow.transforms import schemas

_MAX_DEPTH = 2
_DEFAULT_TOOLS = frozenset({"read", "list", "search"})


async def task(
    ctx: RunContext[AgentContext],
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
    context = ctx.deps
    granted = context.tools & (_DEFAULT_TOOLS if tools is None else set(tools))
    if len(context.deadlines) + 1 == _MAX_DEPTH:
        granted -= {"task"}
    found = find_role(role, context.project, os.environ)
    granted -= {*(() if found.may_edit else ("write", "edit")), *(() if found.has_tool("Bash") else ("shell",))}
    try:
        async with asyncio.timeout(timeout) as deadline:
            narrowed = replace(
                context, role=found.instructions, tools=granted, deadlines=(*context.deadlines, deadline), internal=True
            )
            done = await ctx.agent.run(prompt, deps=narrowed, usage=ctx.usage, usage_limits=context.limits)
    except TimeoutError:
        raise FoxflowError("ETIMEOUT", f"the sub-agent was stopped after {format_duration(timeout)}") from None
    except UnexpectedModelBehavior as error:
        raise FoxflowError("EAGENT", f"the sub-agent failed: {error.message}") from None
    return str(done.output)


async def ask(ctx: RunContext[AgentContext], question: str, schema: Object | None = None) -> str:
    """Ask the person something that you cannot find out yourself, and wait for the answer.

    Args:
        question: With all that they need to know in order to answer.
        schema: A JSON Schema for the answer. Without one, the answer is text.
    """
    schema = schema or {"type": "string"}
    if faults := schemas.faults(schema):
        raise FoxflowError("EARG", f"`schema`: {faults[0][1]}")
    with ctx.deps.deadlines_paused():
        answer = ctx.deps.observer.ask(Question(prompt=question, schema=schema, preview=None))
    if not answer.approved:
        raise FoxflowError("EPOLICY", f"The person declined to answer. {answer.comment or ''}".strip())
    return encode({"answer": answer.value, "comment": answer.comment})
