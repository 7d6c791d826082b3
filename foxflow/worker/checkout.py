"""The run's code on a worker: a fresh git worktree for each attempt."""

from dataclasses import replace

from foxflow.executors.cluster.messages import Code
from foxflow.executors.cluster.transit import aside, ref_for, with_remote
from foxflow.executors.process import Processes, ProcessSettings
from foxflow.executors.work import Work
from foxflow.executors.worktrees.tasks import commit_all, make_worktree, operate, set_up
from foxflow.model.errors import FoxflowError
from foxflow.model.policy import Worktree
from foxflow.model.values import Object


class Checkout:
    def __init__(self, code: Code, work: Work) -> None:
        self._code = code
        self._work = work
        self._made: Object | None = None
        self._is_ready = False
        self._is_needed = False
        """It holds work that is nowhere else."""

    async def enter(self) -> Work:
        """The same work, inside the checkout. Skills and roles are that commit's too."""
        work, code, settings = self._work, self._code, self._code.worktree or Worktree()
        processes = Processes(work, ProcessSettings())
        try:
            await with_remote(processes, "fetch", commit=code.commit)
        except FoxflowError as error:
            message = f"could not get the commit {code.commit[:10]} into {work.root}: {error.message}"
            raise FoxflowError(error.code, message) from None
        self._made = await make_worktree(processes, settings, code.commit, shelf=work.attempt_id, is_rerun=True)
        await set_up(processes, settings, self._made)
        self._is_ready, path = True, self._made["path"]
        names = (
            work.names | {"worktree": {"path": path, "branch": self._made["branch"]}} if code.worktree else work.names
        )
        return replace(work, run=replace(work.run, project=path), root=path, names=names, turns_taken=processes.turns)

    async def hand_back(self) -> str | None:
        """Push what a worktree's attempt has changed, and give that commit."""
        if not (self._code.worktree and self._made and self._is_ready):
            return None
        try:
            async with aside(self._work) as processes:
                commit: str = (await commit_all(processes, self._made, self._code.message))["commit"]
                if commit == self._code.commit:
                    return None
                await with_remote(processes, "push", commit=commit, ref=ref_for(self._work.attempt_id, "back"))
        except FoxflowError as error:
            self._is_needed = True
            message = f"could not push the work, which stays in {self._made['path']} on the worker: {error.message}"
            raise FoxflowError(error.code, message) from None
        return commit

    async def remove(self) -> None:
        if self._made and not self._is_needed:
            async with aside(self._work) as processes:
                source, made = self._work.run.workspace.root, self._made
                await operate(processes, "discard", source=source, top=made["top"], branch=made["branch"])
