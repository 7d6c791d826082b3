"""Putting the agent together from an assignment."""

import os
import warnings
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from pathlib import Path
from typing import get_args

import pydantic_ai
from pydantic_ai import Agent
from pydantic_ai.capabilities import AbstractCapability, Caching, CompactionThreshold, ProcessHistory
from pydantic_ai.models import Model

from foxflow.executors.agents.assignment import Assignment
from foxflow.executors.agents.controls import ToolName
from foxflow.executors.skills.catalog import home_of, list_skills
from foxflow.fox import sandbox
from foxflow.fox.audience import Audience
from foxflow.fox.conversation import Conversation
from foxflow.fox.history.pruning import prune
from foxflow.fox.history.repetition import Repetition
from foxflow.fox.history.summary import Summary
from foxflow.fox.instructions import instructions_for
from foxflow.fox.job import Job, Record
from foxflow.fox.models import find_model
from foxflow.fox.narration import Narration, retries
from foxflow.fox.policy import could_call, is_granted
from foxflow.fox.supervision import Supervision
from foxflow.fox.tools.registry import own_tools
from foxflow.model.errors import FoxflowError
from foxflow.model.workspace import Workspace

pydantic_ai.BANNER_ENABLED = False  # and with it a check for updates, over the network

_USUAL_WINDOW = 128_000
_SUMMARISE_AT = 0.8
_MALFORMED_CALLS = 3


@asynccontextmanager
async def converse(assignment: Assignment, workspace: Workspace, audience: Audience) -> AsyncIterator[Conversation]:
    """Whatever is wrong with the model's name, the sandbox or a server is raised here, before anything is spent."""
    async with AsyncExitStack() as stack:
        stack.enter_context(_warnings_to(audience))
        model = await stack.enter_async_context(find_model(assignment.model))
        job = _job(assignment, workspace, audience, model)
        if assignment.sandbox:
            workspace.create()  # or a command could, and what is in it would not be read-only
            await sandbox.ensure_available(job)
        toolsets = [own_tools()]
        for name, server in assignment.mcp.items():
            if could_call(name, job):
                from foxflow.fox.tools.mcp import connected

                try:
                    toolsets.append(await stack.enter_async_context(connected(name, server, workspace.root)))
                except FoxflowError as error:
                    if is_granted(name, job):
                        raise
                    audience.remark(f"a server is left out: {error.message}")
        agent = Agent(
            model,
            name="fox",
            deps_type=Job,
            instructions=lambda ctx: instructions_for(ctx.deps),
            toolsets=toolsets,
            retries=_MALFORMED_CALLS,
            capabilities=_capabilities(job),
        )
        yield Conversation(agent, model, job)


@contextmanager
def _warnings_to(audience: Audience) -> Iterator[None]:
    """pydantic-ai warns of things that a user should hear, such as a model's retirement."""
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_: audience.remark(str(message))
        yield


def _job(assignment: Assignment, workspace: Workspace, audience: Audience, model: Model) -> Job:
    project = Path(assignment.project or workspace.root)
    skills, broken = list_skills(project, home_of(os.environ))
    for failure in broken:
        audience.remark(f"a skill is left out: {failure['message']}")
    tools = frozenset(get_args(ToolName) if assignment.tools is None else assignment.tools)
    return Job(
        assignment=assignment,
        audience=audience,
        workspace=workspace,
        project=project,
        cwd=Path.cwd(),
        skills={skill.name: skill for skill in skills},
        window=assignment.context_window or model.context_window or _USUAL_WINDOW,
        tools=tools if assignment.approval == "ask" else tools - {"ask"},
        record=Record(),
    )


def _capabilities(job: Job) -> list[AbstractCapability[Job]]:
    return [
        Narration(),
        Supervision(),
        Repetition(),
        ProcessHistory(prune),
        CompactionThreshold(fraction=_SUMMARISE_AT, context_window=job.window),
        Summary(),
        Caching(),
        retries(job.audience),
    ]
