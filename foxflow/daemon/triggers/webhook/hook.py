"""One webhook: from a request to a firing, and from what becomes of that to a response."""

import asyncio
import time
from contextlib import suppress
from http import HTTPStatus
from urllib.parse import parse_qsl

from foxflow.daemon.triggers.queue import QueueFullError, TriggerQueue
from foxflow.daemon.triggers.webhook.guard import RateLimiter, is_authentic, secret_of
from foxflow.daemon.triggers.webhook.http import RefusedError, Request, Response
from foxflow.engine.store.triggers import Firing
from foxflow.model import values
from foxflow.model.config import Limits
from foxflow.model.errors import FoxflowError, RunError, failure
from foxflow.model.triggers import WebhookTrigger
from foxflow.model.values import Json, Object

_CREDENTIALS = ("auth", "cookie", "signature", "token", "secret", "api-key")
_WRAPPING = 2
"""The levels that a run's inputs put around a body."""


class Hook:
    def __init__(self, spec: WebhookTrigger, post: TriggerQueue, per_minute: int, limits: Limits) -> None:
        self.post = post
        self._spec = spec
        self._limits = limits
        self._secret = secret_of(spec)
        self._allowance = RateLimiter(per_minute, time.monotonic())

    async def answer(self, request: Request) -> Response:
        """Only callers who know the secret count against the rate, so no stranger can use it up."""
        if not is_authentic(self._spec, self._secret, request):
            raise RefusedError(HTTPStatus.UNAUTHORIZED, "EPOLICY", "the token or the signature is missing or wrong")
        if not self._allowance.take(time.monotonic()):
            raise RefusedError(HTTPStatus.TOO_MANY_REQUESTS, "ELIMIT", "more requests than webhooks.per_minute")
        delivery = request.headers.get("x-github-delivery") or request.headers.get("idempotency-key")
        try:
            firing = await self.post.fire(self._facts(request), delivery=delivery)
        except QueueFullError as error:
            self.post.blame(error.failure)
            return Response(HTTPStatus.SERVICE_UNAVAILABLE, error=error.failure)
        firing = await self.post.outcome(firing, patient=False)
        if self._spec.wait:
            with suppress(TimeoutError):
                async with asyncio.timeout(self._spec.wait):
                    firing = await self.post.outcome(firing, patient=True)
                    if firing.run_id:
                        return await self._ending(firing.run_id)
        return _receipt(firing)

    def _facts(self, request: Request) -> Object:
        headers = {name: text for name, text in request.headers.items() if not any(w in name for w in _CREDENTIALS)}
        return {
            "webhook": self._spec.webhook,
            "headers": headers,
            "query": dict(parse_qsl(request.target.partition("?")[2], keep_blank_values=True)),
            "body": self._body(request),
        }

    def _body(self, request: Request) -> Json:
        text = request.body.decode("utf-8", "replace")
        media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        if not text or not media_type.endswith(("/json", "+json")):
            return text
        size, depth = self._limits.value_size, self._limits.value_depth - _WRAPPING
        try:
            return values.check_limits(values.parse(text, "the body"), "the body", size=size, depth=depth)
        except FoxflowError as error:
            raise RefusedError(HTTPStatus.BAD_REQUEST, error.code, error.message) from None

    async def _ending(self, run_id: str) -> Response:
        try:
            return Response(HTTPStatus.OK, await self.post.ask("flow.wait", run=run_id))
        except RunError as error:  # its details hold what processes printed, which is for the workspace's owner
            return Response(HTTPStatus.INTERNAL_SERVER_ERROR, error.data, failure(error.code, error.message))
        except FoxflowError as error:
            if error.code != "ENOTFOUND":
                raise
            raise RefusedError(HTTPStatus.GONE, error.code, f"the run {run_id} has been removed") from None


def _receipt(firing: Firing) -> Response:
    data = {"state": firing.state, "run_id": firing.run_id}
    if firing.error:
        return Response(HTTPStatus.UNPROCESSABLE_ENTITY, data, failure(firing.error["code"], firing.error["message"]))
    if firing.state == "skipped":
        return Response(HTTPStatus.CONFLICT, data, failure("EALREADY", "the flow is already running"))
    return Response(HTTPStatus.ACCEPTED, data)
