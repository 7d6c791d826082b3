"""What an RPC method is."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from foxflow.daemon.triggers.manager import TriggerManager
from foxflow.engine.engine import Engine
from foxflow.executors.kind import PlanContext
from foxflow.model.config import read_config
from foxflow.model.values import Json
from foxflow.model.workspace import Workspace
from foxflow.protocol.server import Notify

T = TypeVar("T")
Env = dict[str, str] | None


@dataclass(frozen=True)
class Call:
    """What a method has besides its parameters."""

    engine: Engine
    notify: Notify
    caller_gone: asyncio.Event
    stopping: asyncio.Event
    """Setting this ends the daemon."""
    triggers: TriggerManager

    async def while_wanted(self, waiting: Coroutine[Any, Any, T]) -> T:
        """Wait for something, but not for the sake of a caller that has hung up."""
        try:
            async with asyncio.TaskGroup() as group:
                both = context, _ = group.create_task(waiting), group.create_task(self.caller_gone.wait())
                await asyncio.wait(both, return_when=asyncio.FIRST_COMPLETED)
                for task in both:
                    task.cancel()
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None  # a group would reach the caller as EINTERNAL
        if context.cancelled():
            raise ConnectionResetError
        return context.result()


Handler = Callable[[Call, Any], Awaitable[Json]]


@dataclass(frozen=True)
class Method:
    handler: Handler
    """Its second argument's dataclass is the method's parameters."""
    receipt: bool = False
    """Repeating it would do harm, so its result is kept with its change. It must not `await` after its first write."""
    exclusive: bool = False
    """It reads a flow's definition and then acts on what it read."""
    then: Callable[[Call, Any, Json], Awaitable[Json]] | None = None
    """What is waited for after the change is on disk, also when the request is a repeat."""

    @property
    def params(self) -> type:
        settings_type: type = self.handler.__annotations__["params"]
        return settings_type


def plan_context(
    workspace: Workspace, env: Mapping[str, str] | None, agent: str | None = None, *, starting: bool = False
) -> PlanContext:
    """A caller that sends no environment gets the daemon's."""
    root = Path(workspace.root)
    config = read_config(root)
    return PlanContext(root, replace(config, agent=agent or config.agent), os.environ if env is None else env, starting)
