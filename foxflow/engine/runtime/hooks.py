"""Running a flow's hooks, each with the log entry that it is about on its stdin."""

import asyncio

from foxflow.engine.scheduler.hooks import place_of
from foxflow.engine.scheduler.state import Attempt, HookRun
from foxflow.executors.command import as_argv, run_command
from foxflow.executors.context import AttemptContext, NullAttemptLog, RunContext
from foxflow.executors.process import Processes, ProcessSettings, stop_attempt
from foxflow.model.concurrency import working_timeout
from foxflow.model.durations import format_duration
from foxflow.model.errors import FoxflowError
from foxflow.model.event_records import EventRecord, to_record
from foxflow.model.events import NodeStarted, RunEnding, RunFinished
from foxflow.model.flow import HookName
from foxflow.model.policy import DEFAULT_POLICY
from foxflow.model.values import encode

_MOST_AT_ONCE = 8


class HookRunner:
    """Runs one run's hooks. A `before_*` hook that fails in any way raises EPOLICY, so a broken guard refuses all."""

    def __init__(self, run_context: RunContext) -> None:
        self._context = run_context
        self._slots = asyncio.Semaphore(_MOST_AT_ONCE)

    async def before_node(self, attempt: Attempt, context: AttemptContext) -> None:
        """Run the `before_node` hook, if there is one, as an attempt's first process."""
        instance, plan = attempt.instance, attempt.instance.scope.run.plan
        if plan.hooks and plan.hooks.before_node and attempt.lane == "process":
            meta = {"attempt_id": attempt.id}
            cause = EventRecord(0, attempt.started_at, NodeStarted.name, attempt.place, instance.data, None, meta)
            await _run(
                "before_node", plan.hooks.before_node, cause, context, flow=plan.flow_name, kind=instance.step.kind
            )

    async def run(self, hook_run: HookRun) -> None:
        """Run any other hook, as an attempt of its own."""
        plan, place, cause = hook_run.run.plan, place_of(hook_run), to_record(hook_run.cause)
        context = AttemptContext(
            run=self._context,
            log=NullAttemptLog(),
            attempt_id=hook_run.id,
            keeper_instance=hook_run.keeper,
            address=place.address if place else "",
            root=self._context.root,
            data=None,
            policy=DEFAULT_POLICY,
            names={},
            reads={},
        )
        if cause.name == RunEnding.name:
            cause = cause._replace(name=RunFinished.name)
        async with self._slots:
            try:
                await _run(hook_run.hook, getattr(plan.hooks, hook_run.hook), cause, context, flow=plan.flow_name)
            except Exception:
                await stop_attempt(self._context, hook_run.id)
                raise
        if hook_run.hook == "after_run":  # the other hooks' children go with the run's, which have gone by now
            await stop_attempt(self._context, hook_run.id)


async def _run(
    hook: HookName, command: list[str] | str, cause: EventRecord, context: AttemptContext, **more: str
) -> None:
    entry = cause.log_entry(context.run.run_id)
    entry["data"] |= {"hook": hook, **more}
    limit, subject = context.run.config.limits.hook_timeout, f"the {hook} hook"
    processes = Processes(context, ProcessSettings(env={"FOXFLOW_HOOK": hook}))
    try:
        async with working_timeout(limit):
            result = await run_command(processes, as_argv(command), encode(entry) + "\n")
        if result.exit.code == 0:
            context.turns_taken = processes.turns
            return
        error = result.error(subject)
    except TimeoutError:
        error = FoxflowError(
            "ETIMEOUT", f"{subject} took longer than the {format_duration(limit)} of limits.hook_timeout"
        )
    except FoxflowError as failed:
        if failed.code in ("ECANCELED", "ELOST"):
            raise
        error = FoxflowError(failed.code, f"{subject}: {failed.message}", failed.details)
    if hook.startswith("before_"):
        raise FoxflowError("EPOLICY", f"refused: {error.message}", error.details | {"hook": hook})
    raise error
