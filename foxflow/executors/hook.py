"""Running a hook's command."""

import asyncio

from foxflow.executors.command import as_argv, run_command
from foxflow.executors.context import AttemptContext
from foxflow.executors.process import Processes, ProcessSettings
from foxflow.model.durations import format_duration
from foxflow.model.envelope import Envelope
from foxflow.model.errors import FoxflowError
from foxflow.model.flow import HookName
from foxflow.model.values import encode


async def run_hook(hook: HookName, command: list[str] | str, entry: Envelope, context: AttemptContext) -> None:
    """Raises EPOLICY if a `before_*` hook fails in any way, so that a broken guard lets nothing through."""
    limit, subject = context.run.config.limits.hook_timeout, f"the {hook} hook"
    processes = Processes(context, ProcessSettings(env={"FOXFLOW_HOOK": hook}))
    try:
        async with asyncio.timeout(limit):
            finished = await run_command(processes, as_argv(command), encode(entry) + "\n")
        if finished.exit.code == 0:
            context.turns_taken = processes.turns
            return
        error = finished.error(subject)
    except TimeoutError:
        error = FoxflowError(
            "ETIMEOUT", f"{subject} took longer than the {format_duration(limit)} of limits.hook_timeout"
        )
    except FoxflowError as cause:
        if cause.code in ("ECANCELED", "ELOST"):
            raise
        error = FoxflowError(cause.code, f"{subject}: {cause.message}", cause.details)
    if hook.startswith("before_"):
        raise FoxflowError("EPOLICY", f"refused: {error.message}", error.details | {"hook": hook})
    raise error
