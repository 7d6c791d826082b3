"""When a run notes the files of the workspace. A row of commands takes one note before it and one after."""

import asyncio

from foxflow.engine.reuse.workspace_files import WorkspaceFiles
from foxflow.engine.scheduler import files
from foxflow.engine.scheduler.state import Attempt, Run

_REST = 0.1
"""The seconds without work in the workspace after which a run counts as having left it."""


class FileNotes:
    """Decides that for one run."""

    def __init__(self, run: Run, workspace: WorkspaceFiles) -> None:
        self._run = run
        self._workspace = workspace
        self._recovered = set(run.attempts)
        """The attempts that an earlier daemon began, and whose processes may have changed files since."""

    async def before_work(self, attempt: Attempt) -> None:
        run, instance, step = self._run, attempt.instance, attempt.instance.step
        if not self._workspace.are_compared or step.traits.pure:
            return
        if instance.active_worktree is None and step.uses_files:
            is_first = attempt.number == 1 and attempt.id not in self._recovered
            if instance.files.noted is None or (is_first and (step.traits.converses or step.policy.cache)):
                await self._workspace.note(instance)
        if files.is_writing(run) != files.has_writers(run, lingering=not step.traits.asks):
            await self._workspace.note(lingering=not step.traits.asks)  # a gate invites a person's edits

    async def after_attempt(self, attempt: Attempt) -> None:
        """Note what a cached node has left, so that its own changes are told from those of the nodes after it."""
        instance = attempt.instance
        is_current = self._run.instances.get(instance.address) is instance
        if instance.reuse.cache_key and instance.files.noted is not None and is_current:
            await self._workspace.note(instance, is_after=True)

    async def before_hook(self) -> None:
        if not files.is_writing(self._run):
            await self._workspace.note()

    async def at_rest(self, *, is_last: bool) -> None:
        await asyncio.sleep(0 if is_last else _REST)
        if not files.has_writers(self._run):
            await self._workspace.note()
