"""What an RPC method is."""

import asyncio
import os
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol, TypeVar

from foxflow.daemon.triggers.switchboard import Switchboard
from foxflow.engine.engine import Engine
from foxflow.executors.kind import Site
from foxflow.model.config import read_config
from foxflow.model.values import Json
from foxflow.model.workspace import Workspace

T = TypeVar("T")
Env = dict[str, str] | None


class Notify(Protocol):
    async def __call__(self, method: str, *messages: Json) -> None:
        """Send the caller a notification for each. `bytes` are JSON that is encoded already."""


@dataclass(frozen=True)
class Call:
    """What a method has besides its parameters."""

    engine: Engine
    notify: Notify
    caller_gone: asyncio.Event
    stopping: asyncio.Event
    """Setting this ends the daemon."""
    triggers: Switchboard

    async def while_wanted(self, waiting: Coroutine[Any, Any, T]) -> T:
        """Wait for something, but not for the sake of a caller that has hung up."""
        try:
            async with asyncio.TaskGroup() as group:
                both = work, _ = group.create_task(waiting), group.create_task(self.caller_gone.wait())
                await asyncio.wait(both, return_when=asyncio.FIRST_COMPLETED)
                for task in both:
                    task.cancel()
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None  # a group would reach the caller as EINTERNAL
        if work.cancelled():
            raise ConnectionResetError
        return work.result()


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
        shape: type = self.handler.__annotations__["params"]
        return shape


def site_of(
    workspace: Workspace, env: Mapping[str, str] | None, agent: str | None = None, *, starting: bool = False
) -> Site:
    """A caller that sends no environment gets the daemon's."""
    root = Path(workspace.root)
    config = read_config(root)
    return Site(root, replace(config, agent=agent or config.agent), os.environ if env is None else env, starting)
