"""One webhook's requests: checking the caller, firing the trigger, and answering with what became of the firing."""

import asyncio
import hmac
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from hashlib import sha256
from http import HTTPStatus
from urllib.parse import unquote_plus

from starlette.requests import Request
from starlette.responses import Response

from foxflow.daemon.triggers.queue import QueueFullError, TriggerQueue
from foxflow.daemon.triggers.webhook.connection import envelope_response, error_response
from foxflow.engine.store.triggers import Firing
from foxflow.model import values
from foxflow.model.concurrency import race
from foxflow.model.config import Limits
from foxflow.model.errors import FoxflowError, RunError, failure
from foxflow.model.triggers import WebhookTrigger
from foxflow.model.values import Json, Object

_CREDENTIAL_WORDS = ("auth", "cookie", "signature", "token", "secret", "api-key")
_FORM = "application/x-www-form-urlencoded"
_FORM_START = "payload=%7B"
"""GitHub's default is a form with this one field, which holds a JSON object."""
_BODY_NESTING = 2
"""The levels that a run's inputs put around a body."""


class RateLimiter:
    """A token bucket that holds a minute's worth of requests."""

    def __init__(self, per_minute: int, now: float) -> None:
        self._per_minute = per_minute
        self._tokens = float(per_minute)
        self._updated_at = now

    def take(self, now: float) -> bool:
        """Count one request, and say whether it is within the rate."""
        self._tokens = min(self._tokens + (now - self._updated_at) * self._per_minute / 60, self._per_minute)
        self._updated_at = now
        if self._tokens < 1:
            return False
        self._tokens -= 1
        return True


class WebhookHandler:
    """Answers the requests for one armed webhook."""

    def __init__(self, spec: WebhookTrigger, queue: TriggerQueue, per_minute: int, limits: Limits) -> None:
        self.queue = queue
        self._spec = spec
        self._limits = limits
        self._secret = _read_secret(spec, queue.environment["env"])
        self._rate_limiter = RateLimiter(per_minute, time.monotonic())

    async def respond(self, request: Request, body: bytes, closed: asyncio.Event) -> Response | None:
        """Fire the trigger, unless the request is refused. Callers without the secret cannot use up the rate."""
        if not self._is_authentic(request, body):
            return error_response(HTTPStatus.UNAUTHORIZED, "EPOLICY", "the token or the signature is missing or wrong")
        if not self._rate_limiter.take(time.monotonic()):
            return error_response(HTTPStatus.TOO_MANY_REQUESTS, "ELIMIT", "more requests than webhooks.per_minute")
        if request.headers.get("x-github-event") == "ping":  # which GitHub sends when a webhook is set up
            return envelope_response(HTTPStatus.OK, {"state": "ignored", "run_id": None})
        try:
            data = await asyncio.to_thread(self._firing_data, request, body)
        except FoxflowError as error:
            return error_response(HTTPStatus.BAD_REQUEST, error.code, error.message)
        delivery = request.headers.get("x-github-delivery") or request.headers.get("idempotency-key")
        try:
            firing = await self.queue.fire(data, delivery=delivery)
        except QueueFullError as error:
            self.queue.record_error(error.failure)
            return envelope_response(HTTPStatus.SERVICE_UNAVAILABLE, error=error.failure)
        return await race(self._outcome(firing), _none_once(closed))

    async def _outcome(self, firing: Firing) -> Response | None:
        firing = await self.queue.wait_for_outcome(firing, or_blocked=True)
        if self._spec.wait:
            with suppress(TimeoutError):
                async with asyncio.timeout(self._spec.wait):
                    firing = await self.queue.wait_for_outcome(firing)
                    if firing.run_id:
                        return await self._wait_for_run(firing.run_id)
        return _firing_response(firing)

    def _is_authentic(self, request: Request, body: bytes) -> bool:
        """Check the token or the signature. Digests are compared, so that timing hides even the secret's length."""
        if self._spec.token_env:
            scheme, _, token = request.headers.get("authorization", "").partition(" ")
            given, expected = token.strip() if scheme.lower() == "bearer" else "", self._secret
        else:
            given = request.headers.get("x-hub-signature-256", "")
            expected = b"sha256=" + hmac.new(self._secret, body, sha256).hexdigest().encode()
        return hmac.compare_digest(sha256(given.encode("latin-1")).digest(), sha256(expected).digest())

    def _firing_data(self, request: Request, body: bytes) -> Object:
        headers = request.headers.items()
        return {
            "webhook": self._spec.webhook,
            "headers": {name: text for name, text in headers if not any(word in name for word in _CREDENTIAL_WORDS)},
            "query": dict(request.query_params),
            "body": self._parse_body(request, body),
        }

    def _parse_body(self, request: Request, body: bytes) -> Json:
        text = body.decode("utf-8", "replace")
        media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        if media_type == _FORM and text.startswith(_FORM_START) and "&" not in text:
            text = unquote_plus(text.partition("=")[2])
        elif not text or not media_type.endswith(("/json", "+json")):
            return text
        size, depth = self._limits.value_size, self._limits.value_depth - _BODY_NESTING
        return values.check_limits(values.parse(text, "the body"), "the body", size=size, depth=depth)

    async def _wait_for_run(self, run_id: str) -> Response:
        try:
            return envelope_response(HTTPStatus.OK, await self.queue.call_method("flow.wait", run=run_id))
        except RunError as error:  # its details hold what processes printed, which is for the workspace's owner
            return envelope_response(HTTPStatus.INTERNAL_SERVER_ERROR, error.data, failure(error.code, error.message))
        except FoxflowError as error:
            if error.code != "ENOTFOUND":
                raise
            return error_response(HTTPStatus.GONE, error.code, f"the run {run_id} has been removed")


def _read_secret(spec: WebhookTrigger, env: Mapping[str, str]) -> bytes:
    name = spec.token_env or spec.signature_env or ""
    if not (secret := env.get(name) or os.environ.get(name)):
        remedy = "set it, and apply the flow again"
        raise FoxflowError("ESTATE", f"the trigger's environment has no {name}; {remedy}")
    return os.fsencode(secret)


async def _none_once(event: asyncio.Event) -> Response | None:
    await event.wait()
    return None


def _firing_response(firing: Firing) -> Response:
    data = {"state": firing.state, "run_id": firing.run_id}
    if error := firing.error:
        return envelope_response(HTTPStatus.UNPROCESSABLE_ENTITY, data, failure(error["code"], error["message"]))
    if firing.state == "skipped":
        return envelope_response(HTTPStatus.CONFLICT, data, failure("EALREADY", "the flow is already running"))
    return envelope_response(HTTPStatus.ACCEPTED, data)
