"""What an attempt takes with it to a worker, and what is done with the code that it brings back."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from foxflow.engine.scheduler.state import Attempt, Instance
from foxflow.executors.cluster.messages import Code, Ended, Job
from foxflow.executors.cluster.transit import aside, ref_for, with_remote
from foxflow.executors.process import Processes, ProcessSettings, transcript_path
from foxflow.executors.work import Work
from foxflow.executors.worktrees.tasks import commit_all, commit_message, operate
from foxflow.model.errors import FoxflowError
from foxflow.model.hub import HubSettings
from foxflow.model.policy import Policy, Worktree
from foxflow.model.values import Json


class Loan:
    def __init__(self, attempt: Attempt, work: Work, committing: asyncio.Lock) -> None:
        """The lock keeps two nodes that share a worktree from committing at once."""
        self._attempt = attempt
        self._work = work
        self._committing = committing
        self._plan = attempt.instance.scope.run.plan
        self._worktree = attempt.instance.within
        self._message = commit_message(self._plan.flow_name, work)

    async def job(self) -> Job:
        work, step, session = self._work, self._attempt.instance.step, self._attempt.session
        for_each, transcript = step.policy.for_each, ""
        if session:
            with suppress(FileNotFoundError):  # its run has been removed
                transcript = Path(transcript_path(work.run.workspace, session.attempt)).read_text("utf-8")
        return Job(
            run_id=work.run.run_id,
            attempt_id=work.attempt_id,
            address=work.address,
            ids={"flow_id": self._plan.flow_id, "node_id": step.id},
            kind=step.kind,
            settings=step.settings,
            names=work.names | {"env": {}} if "env" in work.names else work.names,
            reads=step.reads,
            data=work.data,
            policy=Policy(for_each=for_each and replace(for_each, in_=[]), schema=step.policy.schema),
            traits=step.traits,
            config=replace(self._plan.config, webhooks=None, events=HubSettings()),
            secrets=self._plan.secrets,
            session=session,
            transcript=transcript,
            code=await self._code() if self._plan.config.cluster.remote else None,
        )

    async def settle(self, ended: Ended) -> Json:
        """The files of an attempt that failed come back too, as they would have stayed here."""
        self._work.facts.update(ended.facts)
        if self._worktree:
            async with aside(self._work) as processes:
                await self._take_back(ended, processes)
                await self._tidy(processes)
        if ended.error:
            raise FoxflowError.of(ended.error)
        return ended.value

    async def _code(self) -> Code:
        if self._worktree is None:
            return Code(str(self._plan.commit))
        processes = Processes(self._work, ProcessSettings())
        async with self._committing:
            commit = (await commit_all(processes, self._worktree, self._message))["commit"]
        if commit != self._plan.commit:
            await with_remote(processes, "push", commit=commit, ref=ref_for(self._work.attempt_id, "out"))
        settings = replace(_worktree_settings(self._attempt.instance), base=None, branch=self._worktree["branch"])
        return Code(commit, settings, self._message)

    async def _take_back(self, ended: Ended, processes: Processes) -> None:
        assert self._worktree
        if ended.commit is None:
            return
        try:
            await with_remote(processes, "fetch", commit=ended.commit)
            async with self._committing:
                await commit_all(processes, self._worktree, self._message)
                await operate(processes, "merge", top=self._worktree["top"], commit=ended.commit, message=self._message)
        except FoxflowError as error:
            ref = ref_for(self._work.attempt_id, "back")
            message = f"could not bring the worker's changes back: {error.message}; the remote has them as {ref}"
            raise FoxflowError(error.code, message, {"ref": ref, "result": ended.value, "error": ended.error}) from None

    async def _tidy(self, processes: Processes) -> None:
        refs = [ref_for(self._work.attempt_id, "out"), ref_for(self._work.attempt_id, "back")]
        try:
            await with_remote(processes, "forget", refs=refs)
        except FoxflowError as error:
            notice = {"type": "notice", "text": f"{' and '.join(refs)} may be left on the remote: {error.message}"}
            self._work.ledger.report(notice, self._work.ledger.cursor)


def _worktree_settings(instance: Instance) -> Worktree:
    while not instance.worktree:
        assert instance.above
        instance = instance.above
    assert instance.step.policy.worktree
    return instance.step.policy.worktree
