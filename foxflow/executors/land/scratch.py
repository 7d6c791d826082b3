"""The checkout in which a batch is merged and checked. A run keeps its own until it ends, for the next batch."""

import asyncio
import os
import shlex
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path
from typing import Self

from foxflow.executors.command import as_argv, run_command
from foxflow.executors.context import AttemptContext, RunContext
from foxflow.executors.detached import run_detached
from foxflow.executors.land.settings import Land
from foxflow.executors.process import Processes, ProcessSettings
from foxflow.git.landing import Merged, Target, Work
from foxflow.git.repository import prefix_of
from foxflow.git.worktrees import copy_into, discard_worktree
from foxflow.model.concurrency import working_timeout
from foxflow.model.durations import format_duration
from foxflow.model.errors import FoxflowError
from foxflow.model.policy import WorktreeSettings

_PREFIX = ".landing-"
"""No node's worktree has a dot in its name."""
_idle: dict[str, list[str]] = {}
"""By run, the checkouts in which nothing is going on. After a crash or a cancellation, something may be."""


class Scratch:
    """One such checkout."""

    def __init__(self, top: str, context: AttemptContext, target: Target) -> None:
        self._top = top
        self._context = context
        self._target = target

    @classmethod
    @asynccontextmanager
    async def of(cls, context: AttemptContext, target: Target) -> AsyncIterator[Self]:
        """Yield a checkout of this attempt's run, which is made when it is first reset."""
        run, idle = context.run, _idle.setdefault(context.run.run_id, [])
        top = idle.pop() if idle else run.workspace.path("worktrees", run.run_id, _PREFIX + os.urandom(4).hex())
        yield cls(top, context, target)
        idle.append(top)

    async def reset(self, commit: str) -> None:
        await asyncio.to_thread(self._target.reset, self._top, commit)

    async def merge(self, work: Work) -> Merged:
        return await asyncio.to_thread(self._target.merge, self._top, work)

    async def verify(self, settings: Land, setup: WorktreeSettings, listeners: list[AttemptContext]) -> None:
        """Set the checkout up as the work's own was, and run the check in it. Raises `EEXEC` if either fails."""
        if settings.verify is None:
            return
        run, check = self._context.run, settings.verify.run
        shown, limit = check if isinstance(check, str) else shlex.join(check), run.config.limits.agent_timeout
        path = await asyncio.to_thread(self._prepare, setup.copy)
        context = replace(self._context, root=path, worktree=None)
        together = f", with the work of {len(listeners) - 1:,} more" if len(listeners) > 1 else ""
        try:
            async with working_timeout(limit):
                await run_detached(
                    context, lambda own: _run_check(own.context, settings, setup, shown), leaves_nothing=True
                )
        except TimeoutError:
            late = f"`{shown}` took longer than the {format_duration(limit)} of limits.agent_timeout"
            _tell(listeners, f"verify failed{together}: {shown}", is_ok=False)
            raise FoxflowError("EEXEC", late, {"verify": shown, "stdout": "", "stderr": late}) from None
        except FoxflowError as error:
            if error.code == "EEXEC":
                _tell(listeners, f"verify failed{together}: {shown}", is_ok=False)
            raise
        _tell(listeners, f"verify passed{together}: {shown}", is_ok=True)

    def _prepare(self, copy: list[str]) -> str:
        run = self._context.run
        os.makedirs(path := os.path.normpath(os.path.join(self._top, prefix_of(run.root, run.env))), exist_ok=True)
        copy_into(path, run.root, copy)
        return path


def remove_scratches(context: RunContext) -> None:
    """Remove a run's scratch checkouts, once its processes are gone. It blocks, so it is for a thread."""
    _idle.pop(context.run_id, None)
    for top in Path(context.workspace.path("worktrees", context.run_id)).glob(f"{_PREFIX}*"):
        discard_worktree(source=context.root, top=str(top), branch=None, env=context.env)


async def _run_check(context: AttemptContext, settings: Land, setup: WorktreeSettings, shown: str) -> None:
    assert settings.verify
    steps = [("the worktree's setup", ProcessSettings(), setup.setup), (f"`{shown}`", settings, settings.verify.run)]
    for subject, how, command in steps:
        if command:
            processes = Processes(context, how)
            finished = await run_command(processes, as_argv(command), "")
            context.turns_taken = processes.turns
            if finished.exit.code != 0:
                error = finished.error(subject)
                message = f"merged with {settings.into!r}, the work fails its check: {error.message}"
                raise FoxflowError("EEXEC", message, error.details | {"verify": shown})


def _tell(listeners: list[AttemptContext], text: str, *, is_ok: bool) -> None:
    for context in listeners:
        context.log.report({"type": "verify", "text": text, "ok": is_ok}, context.log.cursor)
