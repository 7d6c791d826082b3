"""The run's code on a worker: a fresh git worktree for each attempt."""

import asyncio
import os
import re
from dataclasses import replace
from functools import partial

from foxflow.cluster.messages import JobCode
from foxflow.cluster.refs import ref_for, run_remote_operation
from foxflow.executors.context import AttemptContext
from foxflow.executors.detached import run_detached
from foxflow.executors.ports import release_ports
from foxflow.executors.process import Processes, ProcessSettings
from foxflow.executors.worktree import check_out, commit_all, plan_worktree, run_git_operation
from foxflow.git.repository import top_of
from foxflow.model.errors import FoxflowError
from foxflow.model.policy import WorktreeSettings
from foxflow.model.worktree import Worktree

_LONGEST_NAME = 60


class Checkout:
    """An attempt's own worktree of the worker's clone."""

    def __init__(self, code: JobCode, context: AttemptContext) -> None:
        self._code = code
        self._context = context
        self._worktree: Worktree | None = None
        self._is_worked_in = False
        """An attempt whose files count has begun in it."""
        self._is_pushed = False

    async def enter(self) -> AttemptContext:
        """Make the checkout, and return the context for working in it. Skills and roles are that commit's too."""
        context, code, settings = self._context, self._code, self._code.worktree or WorktreeSettings()
        try:
            processes = Processes(replace(context, root=await self._source()), ProcessSettings())
            await run_remote_operation(processes, "fetch", commit=code.commit)
        except FoxflowError as error:
            message = f"could not get the commit {code.commit[:10]} into {context.root}: {error.message}"
            raise FoxflowError(error.code, message) from None
        making = replace(processes.context, turns_taken=processes.turns)
        name = re.sub(r"\W+", "-", context.address, flags=re.ASCII)[-_LONGEST_NAME:].strip("-") or "node"
        where = (context.run, making.root, settings, code.commit, context.attempt_id, name)
        planned = await asyncio.to_thread(plan_worktree, *where, is_rerun=True)
        self._worktree = await check_out(planned, planned["files"], settings, making, is_rerun=True)
        path, names = self._worktree["path"], context.names
        if code.worktree:
            self._is_worked_in = True
            names = names | {"worktree": {"path": path, "branch": self._worktree["branch"]}}
        return replace(
            context, run=replace(context.run, project=path), root=path, names=names, turns_taken=making.turns_taken
        )

    async def push_changes(self) -> str | None:
        """Push what a worktree's attempt has changed, and give that commit."""
        if not (self._worktree and self._is_worked_in):
            return None
        try:
            commit = await run_detached(self._context, partial(self._push, self._worktree))
        except FoxflowError as error:
            message = f"could not push the work, which stays in {self._worktree['path']} on the worker: {error.message}"
            raise FoxflowError(error.code, message) from None
        self._is_pushed = True
        return commit

    async def leave(self, *, is_reported: bool) -> str | None:
        """Remove it, unless it holds work that has not reached the run. Then give its path."""
        if not (worktree := self._worktree):
            return None
        run = self._context.run
        await asyncio.to_thread(release_ports, run.workspace.home, run.run_id, worktree["top"])
        if self._is_worked_in and not (self._is_pushed and is_reported):
            return str(worktree["path"])
        which = {"source": self._context.root, "top": worktree["top"], "branch": worktree["branch"]}
        await run_detached(self._context, lambda processes: run_git_operation(processes, "discard", **which))
        return None

    async def _source(self) -> str:
        """Return the run's folder in this clone, whichever folder the worker was started in."""
        top = await asyncio.to_thread(top_of, self._context.root)
        os.makedirs(source := os.path.normpath(os.path.join(top, self._code.folder)), exist_ok=True)
        return source

    async def _push(self, worktree: Worktree, processes: Processes) -> str | None:
        commit = await commit_all(processes, worktree, self._code.message)
        if commit == self._code.commit:
            return None
        await run_remote_operation(processes, "push", commit=commit, ref=ref_for(self._context.attempt_id, "back"))
        return commit
