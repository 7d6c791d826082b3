"""From a method's name and parameters to its result. No result is given before what it shows is on disk."""

import asyncio
import sys
from contextlib import nullcontext
from dataclasses import dataclass

from foxflow import __version__
from foxflow.daemon.method import Call, Method
from foxflow.daemon.methods.registry import METHODS
from foxflow.daemon.triggers.manager import TriggerManager
from foxflow.engine.engine import Engine
from foxflow.engine.store.idempotency import IdempotencyStore
from foxflow.model import values
from foxflow.model.errors import FoxflowError, suggest
from foxflow.model.settings import load
from foxflow.model.values import Json
from foxflow.protocol.server import Notify, UnknownMethodError

_DEEPEST_REQUEST = 220
_ANY_VERSION = ("daemon.", "flow.output")
"""An agent that began before an upgrade pushes with the new client, and its work must not be turned away."""


@dataclass(frozen=True)
class Meta:
    """The optional `meta` parameter of every method. Keys that a later client adds are ignored."""

    version: str | None = None
    request: str | None = None


class Service:
    def __init__(self, engine: Engine, stopping: asyncio.Event) -> None:
        self._engine = engine
        self._stopping = stopping
        self._receipts = IdempotencyStore(engine.database)
        self._definitions = asyncio.Lock()
        self.triggers = TriggerManager(engine, self._ask)

    async def call(self, name: str, params: Json, notify: Notify, caller_gone: asyncio.Event) -> Json:
        if not isinstance(params, dict):
            raise FoxflowError("EARG", "params should be an object, with the command's options by name")
        env = {"env": params.pop("env")} if _is_environment(params.get("env")) else {}
        params = values.check_limits(params, "the request", size=sys.maxsize, depth=_DEEPEST_REQUEST) | env
        meta = load(Meta, params.pop("meta", {}), "meta")
        if meta.version not in (None, __version__) and not name.startswith(_ANY_VERSION):
            versions = f"the daemon is foxflow {__version__}, and this command is {meta.version}"
            raise FoxflowError("ESTATE", f"{versions}; run `foxflow daemon restart`, which leaves agents running")
        if name not in METHODS:
            raise UnknownMethodError("ENOTFOUND", f"no method {name!r}{suggest(name, METHODS)}")
        method, call = METHODS[name], Call(self._engine, notify, caller_gone, self._stopping, self.triggers)
        arguments: object = load(method.params, params, name)
        try:
            result = await self._once(method, call, arguments, meta.request if method.receipt else None)
        finally:
            await self._engine.database.committed()
        return await method.then(call, arguments, result) if method.then else result

    async def _ask(self, name: str, /, **params: Json) -> Json:
        return await self.call(name, params, _unheard, asyncio.Event())

    async def _once(self, method: Method, call: Call, arguments: object, request: str | None) -> Json:
        async with self._definitions if method.exclusive else nullcontext():
            if request and (earlier := await self._receipts.find(request)):
                return earlier
            result = await method.handler(call, arguments)
            if request:
                self._receipts.keep(request, result)
            return result


async def _unheard(method: str, *messages: Json) -> None:
    """A trigger asks for no notifications."""


def _is_environment(value: Json) -> bool:
    """One is let in as it is, since variables keep their bytes, UTF-8 or not."""
    return isinstance(value, dict) and all(isinstance(each, str) for each in value.values())
