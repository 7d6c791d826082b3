"""The port that all webhooks share. It is open while any of them is armed."""

import asyncio
import logging
from functools import partial
from http import HTTPStatus
from pathlib import Path

from foxflow.daemon.triggers.queue import TriggerQueue
from foxflow.daemon.triggers.webhook.hook import Hook
from foxflow.daemon.triggers.webhook.http import Exchange, RefusedError, Request, Response
from foxflow.model.config import FILE_NAME, read_config
from foxflow.model.errors import FoxflowError
from foxflow.model.triggers import WebhookSettings, WebhookTrigger

log = logging.getLogger(__name__)


class Listener:
    def __init__(self) -> None:
        self._hooks: dict[str, Hook] = {}
        self._server: asyncio.Server | None = None
        self._opening = asyncio.Lock()
        self._exchanges: dict[asyncio.Task[None], Hook | None] = {}

    async def listen(self, spec: WebhookTrigger, post: TriggerQueue) -> None:
        config, path = read_config(Path(post.engine.workspace.root)), f"/hooks/{spec.webhook}"
        if config.webhooks is None:
            remedy = f"give [webhooks] a `port` in {FILE_NAME}, and apply the flow again"
            raise FoxflowError("ESTATE", f"the webhook listener is off; {remedy}")
        if rival := self._hooks.get(path):
            raise FoxflowError("EALREADY", f"the flow {rival.post.trigger.flow_name!r} has a webhook of this name")
        self._hooks[path] = Hook(spec, post, config.webhooks.per_minute, config.limits)
        try:
            post.url = await self._open(config.webhooks) + path
            post.open()
            await asyncio.Event().wait()
        finally:
            await self._remove(path)

    async def _open(self, settings: WebhookSettings) -> str:
        async with self._opening:
            try:
                accept = partial(self._accept, settings)
                self._server = self._server or await asyncio.start_server(accept, settings.host, settings.port)
            except (OSError, UnicodeError) as error:
                raise FoxflowError("EIO", f"cannot listen on {settings.host}:{settings.port}: {error}") from error
            host, port, *_ = self._server.sockets[0].getsockname()
        return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"

    async def _remove(self, path: str) -> None:
        hook = self._hooks.pop(path)
        if self._server and not self._hooks:
            self._server.close()
            self._server = None
        if orphans := [task for task, its in self._exchanges.items() if its is hook or not self._hooks]:
            for task in orphans:
                task.cancel()
            await asyncio.wait(orphans)

    def _accept(self, settings: WebhookSettings, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        if len(self._exchanges) >= settings.connections:
            writer.transport.abort()
            return
        task = asyncio.create_task(Exchange(reader, writer, settings).serve(self._route))
        self._exchanges[task] = None
        task.add_done_callback(self._closed)

    def _closed(self, task: asyncio.Task[None]) -> None:
        del self._exchanges[task]
        if not task.cancelled() and task.exception():
            log.error("a webhook's connection failed", exc_info=task.exception())

    async def _route(self, request: Request) -> Response:
        if (hook := self._hooks.get(request.target.partition("?")[0])) is None:
            raise RefusedError(HTTPStatus.NOT_FOUND, "ENOTFOUND", "no such webhook")
        if request.method != "POST":
            raise RefusedError(HTTPStatus.METHOD_NOT_ALLOWED, "EARG", "a webhook takes POST")
        task = asyncio.current_task()
        assert task
        self._exchanges[task] = hook
        try:
            return await hook.answer(request)
        except FoxflowError as error:
            return Response(HTTPStatus.SERVICE_UNAVAILABLE, error=error.failure)
