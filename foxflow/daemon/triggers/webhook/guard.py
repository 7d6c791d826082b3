"""Who may call a webhook, and how often."""

import hmac
import os
from hashlib import sha256

from foxflow.daemon.triggers.webhook.http import Request
from foxflow.model.errors import FoxflowError
from foxflow.model.triggers import WebhookTrigger


def secret_of(spec: WebhookTrigger) -> bytes:
    name = spec.token_env or spec.signature_env or ""
    if not (secret := os.environ.get(name)):
        remedy = "set it, and run `foxflow daemon restart`"
        raise FoxflowError("ESTATE", f"the daemon's environment has no {name}; {remedy}")
    return os.fsencode(secret)


def is_authentic(spec: WebhookTrigger, secret: bytes, request: Request) -> bool:
    """Digests are compared, so that the time taken does not show even the secret's length."""
    if spec.token_env:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        given, expected = token.strip() if scheme.lower() == "bearer" else "", secret
    else:
        given = request.headers.get("x-hub-signature-256", "")
        expected = b"sha256=" + hmac.new(secret, request.body, sha256).hexdigest().encode()
    return hmac.compare_digest(sha256(given.encode("latin-1")).digest(), sha256(expected).digest())


class RateLimiter:
    """A token bucket that holds a minute's worth."""

    def __init__(self, per_minute: int, now: float) -> None:
        self._per_minute = per_minute
        self._left = float(per_minute)
        self._at = now

    def take(self, now: float) -> bool:
        self._left = min(self._left + (now - self._at) * self._per_minute / 60, self._per_minute)
        self._at = now
        if self._left < 1:
            return False
        self._left -= 1
        return True
