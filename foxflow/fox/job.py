"""What the tools and the capabilities know of the work in hand."""

import asyncio
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from pydantic_ai.usage import UsageLimits

from foxflow.executors.agents.assignment import Assignment
from foxflow.executors.skills.catalog import Skill
from foxflow.fox.audience import Audience
from foxflow.model.workspace import Workspace


@dataclass
class Record:
    """What has happened in a turn, in its sub-agents too."""

    pushed: bool = False
    denied: bool = False


@dataclass(frozen=True, kw_only=True)
class Job:
    assignment: Assignment
    audience: Audience
    workspace: Workspace
    project: Path
    """Where skills and roles are looked up: the workspace, or on a worker its checkout of the run's commit."""
    cwd: Path
    skills: Mapping[str, Skill]
    window: int
    """The model's context window, in tokens."""
    tools: frozenset[str]
    record: Record
    role: str | None = None
    """The instructions of a sub-agent."""
    deadlines: tuple[asyncio.Timeout, ...] = ()
    """One for each `task` that this job is inside."""
    aside: bool = False
    """Its messages are for fox itself, and not for the audience."""

    @property
    def limits(self) -> UsageLimits:
        return UsageLimits(request_limit=self.assignment.max_turns)

    @contextmanager
    def off_the_clock(self) -> Iterator[None]:
        """The time that a person takes to answer is not held against a sub-agent."""
        loop = asyncio.get_running_loop()
        began = loop.time()
        yield
        for deadline in self.deadlines:
            if (when := deadline.when()) is not None:
                deadline.reschedule(when + loop.time() - began)
