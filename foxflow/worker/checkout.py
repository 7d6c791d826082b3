"""The run's code on a worker: a fresh git worktree for each attempt."""

import asyncio
import os
from dataclasses import replace
from functools import partial

from foxflow.executors.cluster.messages import Code
from foxflow.executors.cluster.transit import aside, ref_for, with_remote
from foxflow.executors.process import Processes, ProcessSettings
from foxflow.executors.work import Work
from foxflow.executors.worktrees.git import git
from foxflow.executors.worktrees.tasks import commit_all, make_worktree, operate, set_up
from foxflow.model.errors import FoxflowError
from foxflow.model.policy import Worktree
from foxflow.model.values import Object


class Checkout:
    def __init__(self, code: Code, work: Work) -> None:
        self._code = code
        self._work = work
        self._made: Object | None = None
        self._is_worked_in = False
        """An attempt whose files count has begun in it."""
        self._is_handed_back = False

    async def enter(self) -> Work:
        """The same work, inside the checkout. Skills and roles are that commit's too."""
        work, code, settings = self._work, self._code, self._code.worktree or Worktree()
        try:
            processes = Processes(replace(work, root=await self._source()), ProcessSettings())
            await with_remote(processes, "fetch", commit=code.commit)
        except FoxflowError as error:
            message = f"could not get the commit {code.commit[:10]} into {work.root}: {error.message}"
            raise FoxflowError(error.code, message) from None
        self._made = await make_worktree(processes, settings, code.commit, shelf=work.attempt_id, is_rerun=True)
        await set_up(processes, settings, self._made)
        path, names = self._made["path"], work.names
        if code.worktree:
            self._is_worked_in = True
            names = names | {"worktree": {"path": path, "branch": self._made["branch"]}}
        return replace(work, run=replace(work.run, project=path), root=path, names=names, turns_taken=processes.turns)

    async def hand_back(self) -> str | None:
        """Push what a worktree's attempt has changed, and give that commit."""
        if not (self._made and self._is_worked_in):
            return None
        try:
            commit = await aside(self._work, partial(self._push, self._made))
        except FoxflowError as error:
            message = f"could not push the work, which stays in {self._made['path']} on the worker: {error.message}"
            raise FoxflowError(error.code, message) from None
        self._is_handed_back = True
        return commit

    async def leave(self, *, is_reported: bool) -> str | None:
        """Remove it, unless it holds work that has not reached the run. Then give its path."""
        if not (made := self._made):
            return None
        if self._is_worked_in and not (self._is_handed_back and is_reported):
            return str(made["path"])
        which = {"source": self._work.root, "top": made["top"], "branch": made["branch"]}
        await aside(self._work, lambda processes: operate(processes, "discard", **which))
        return None

    async def _source(self) -> str:
        """The run's folder in this clone, whichever folder the worker was started in."""
        top = await asyncio.to_thread(git, self._work.root, "rev-parse", "--show-toplevel")
        os.makedirs(source := os.path.normpath(os.path.join(top, self._code.folder)), exist_ok=True)
        return source

    async def _push(self, made: Object, processes: Processes) -> str | None:
        commit: str = (await commit_all(processes, made, self._code.message))["commit"]
        if commit == self._code.commit:
            return None
        await with_remote(processes, "push", commit=commit, ref=ref_for(self._work.attempt_id, "back"))
        return commit
