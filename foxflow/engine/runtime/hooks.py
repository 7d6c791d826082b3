"""Running a flow's hooks, each with the log entry that it is about."""

import asyncio
from dataclasses import replace

from foxflow.engine.scheduler.state import Attempt, HookRun
from foxflow.executors.context import AttemptContext, NullAttemptLog, RunContext
from foxflow.executors.hook import run_hook
from foxflow.executors.process import stop_attempt
from foxflow.model.envelope import Envelope
from foxflow.model.events import Event, EventType
from foxflow.model.flow import HookName
from foxflow.model.outcome import Outcome
from foxflow.model.policy import DEFAULT_POLICY
from foxflow.model.values import Json

_AT_ONCE = 8


class HookRunner:
    def __init__(self, run: RunContext) -> None:
        self._run = run
        self._turns = asyncio.Semaphore(_AT_ONCE)

    async def before_node(self, attempt: Attempt, context: AttemptContext) -> None:
        instance, plan = attempt.instance, attempt.instance.scope.run.plan
        if plan.hooks and plan.hooks.before_node and attempt.lane == "process":
            event = replace(attempt.event(EventType.NODE_STARTED, instance.data), at=attempt.started_at)
            entry = _entry(event, "before_node", self._run.run_id, flow=plan.flow_name, kind=instance.step.kind)
            await run_hook("before_node", plan.hooks.before_node, entry, context)

    async def run(self, errand: HookRun) -> Outcome:
        run, cause, plan = self._run, errand.cause, errand.run.plan
        place = (errand.id, errand.keeper, cause.node or "", run.workspace.root)
        context = AttemptContext(run, NullAttemptLog(), *place, None, DEFAULT_POLICY, {}, {})
        cause = replace(cause, kind=EventType.RUN_FINISHED) if cause.kind is EventType.RUN_ENDING else cause
        async with self._turns:
            try:
                await run_hook(
                    errand.hook,
                    getattr(plan.hooks, errand.hook),
                    _entry(cause, errand.hook, run.run_id, flow=plan.flow_name),
                    context,
                )
            except Exception:
                await stop_attempt(run, errand.id)
                raise
        if errand.hook == "after_run":  # the others' children go with the run's, which have gone by now
            await stop_attempt(run, errand.id)
        return Outcome()


def _entry(event: Event, hook: HookName, run_id: str, **more: Json) -> Envelope:
    entry = event.log_entry(run_id)
    entry["data"] |= {"hook": hook, **more}
    return entry
