"""Processes that belong to an attempt's run, and that can start even though the attempt has been stopped."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import TypeVar

from foxflow.executors.context import AttemptContext, NullAttemptLog
from foxflow.executors.process import Processes, ProcessSettings, release_attempt, stop_attempt
from foxflow.keeper import messages
from foxflow.model.attempt import AttemptId
from foxflow.model.errors import FoxflowError

T = TypeVar("T")


async def run_detached(
    context: AttemptContext, operation: Callable[[Processes], Awaitable[T]], *, leaves_nothing: bool = False
) -> T:
    """Run an operation's processes. One that is lost with its keeper is run again, since paid work may depend on it.

    With `leaves_nothing`, they and their children are ended afterwards, also if this is canceled.
    """
    run = context.run
    while True:
        name, keeper = AttemptId(f"{context.attempt_id}x{os.urandom(4).hex()}"), run.keeper.instance
        own = replace(context, log=NullAttemptLog(), attempt_id=name, keeper_instance=keeper, turns_taken=0)
        try:
            result = await operation(Processes(own, ProcessSettings(cwd=run.workspace.root)))
            if leaves_nothing:
                await stop_attempt(run, name)
            return result
        except FoxflowError as error:
            await stop_attempt(run, name)
            if error.code != "ELOST":
                raise
        except asyncio.CancelledError:
            if leaves_nothing:
                run.keeper.notify(messages.stop, group=run.run_id, attempt=name, grace=run.config.limits.kill_grace)
            raise
        finally:
            release_attempt(run, name)
