"""Running a flow's hooks, each with the log entry that it is about."""

import asyncio
from dataclasses import replace

from foxflow.engine.scheduler.state import Attempt, Errand
from foxflow.executors.hook import run_hook
from foxflow.executors.process import stop_attempt
from foxflow.executors.work import Surroundings, Work
from foxflow.model.envelope import Envelope
from foxflow.model.errors import FoxflowError
from foxflow.model.events import Event, Kind
from foxflow.model.hooks import Hook
from foxflow.model.outcome import Outcome
from foxflow.model.policy import Policy
from foxflow.model.usage import Usage
from foxflow.model.values import Json, Object

_AT_ONCE = 8


class Hooking:
    def __init__(self, run: Surroundings) -> None:
        self._run = run
        self._turns = asyncio.Semaphore(_AT_ONCE)

    async def before_node(self, attempt: Attempt, work: Work) -> None:
        instance, plan = attempt.instance, attempt.instance.scope.run.plan
        if plan.hooks and plan.hooks.before_node and attempt.lane == "process":
            event = replace(attempt.event(Kind.NODE_STARTED, instance.data), at=attempt.started_at)
            entry = _entry(event, "before_node", self._run.run_id, flow=plan.flow_name, kind=instance.step.kind)
            await run_hook("before_node", plan.hooks.before_node, entry, work)

    async def run(self, errand: Errand) -> Outcome:
        run, cause, plan = self._run, errand.cause, errand.run.plan
        place = (errand.id, errand.keeper, cause.node or "", run.workspace.root)
        work = Work(run, _Unrecorded(), *place, None, Policy(), {}, {})
        cause = replace(cause, kind=Kind.RUN_FINISHED) if cause.kind is Kind.RUN_ENDING else cause
        async with self._turns:
            try:
                await run_hook(
                    errand.hook,
                    getattr(plan.hooks, errand.hook),
                    _entry(cause, errand.hook, run.run_id, flow=plan.flow_name),
                    work,
                )
            except Exception:
                await stop_attempt(run, errand.id)
                raise
        if errand.hook == "after_run":  # the others' children go with the run's, which have gone by now
            await stop_attempt(run, errand.id)
        return Outcome()


class _Unrecorded:
    """The ledger of a hook, which is no agent, and whose output is not logged. If it fails, that is in its error."""

    cursor = session = None
    has_pushed = False

    def report(self, progress: Object, cursor: Json) -> None:
        return

    def end_turn(self, turns: int) -> bool:
        return False

    def spend(self, turn: int, agent: str, model: str | None, usage: Usage) -> None:
        return

    async def push(self, value: Json) -> Object:
        raise FoxflowError("ESTATE", "a hook has no result to push")

    async def ask(self, key: str, question: Object) -> Object:
        raise FoxflowError("ESTATE", "a hook cannot ask a question")

    def withdraw(self, key: str) -> None:
        return


def _entry(event: Event, hook: Hook, run_id: str, **more: Json) -> Envelope:
    entry = event.log_entry(run_id)
    entry["data"] |= {"hook": hook, **more}
    return entry
