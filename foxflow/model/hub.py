"""`[events]` in `foxflow.toml`, and what an event may be called."""

import re
from dataclasses import dataclass
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator

from foxflow.model.language import Settings
from foxflow.model.settings import Duration
from foxflow.model.values import Json, shortened

DATABASE = "database"
BROKERS = {"redis": "redis", "rediss": "redis", "nats": "nats", "tls": "nats"}
"""For each URL scheme, the name of its module under `bus/hubs/`, which is also that of its extra."""

_DAY = 86400.0
_USE_PASSWORD_ENV = "which would be stored with each run; put it in a variable, and name that in `password_env`"


def _checked_name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_.:/@-]{1,200}", text):
        raise ValueError(f"should be 1 to 200 ASCII letters, digits and `_.:/@-`, not {shortened(text, 60)!r}")
    return text


def _checked_stream(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", text):
        raise ValueError(f"should be 1 to 64 ASCII letters, digits, `_` and `-`, not {shortened(text, 60)!r}")
    return text


def _checked_keep(seconds: float) -> float:
    if seconds < 1:
        raise ValueError("should be at least 1s")
    return seconds


def _checked_hub(written: Json) -> Json:
    """Return a valid `hub`, or raise. The message never quotes what was written, which may hold a password."""
    if written != DATABASE and not (isinstance(written, str) and _is_url(written)):
        forms = f'"{DATABASE}", redis://HOST[:PORT][/DB] or nats://HOST[:PORT] (rediss:// or tls:// for TLS)'
        raise ValueError(f"should be {forms}")
    if urlsplit(written).password is not None:
        raise ValueError(f"should hold no password, {_USE_PASSWORD_ENV}")
    return written


def _is_url(text: str) -> bool:
    try:
        url = urlsplit(text)
        has_address = bool(url.hostname and url.hostname.encode("idna")) and url.port != 0
    except ValueError:
        return False
    path = r"/?|/[0-9]{1,5}" if BROKERS.get(url.scheme) == "redis" else r"/?"
    has_extras = url.query or url.fragment or not re.fullmatch(path, url.path)
    return url.scheme in BROKERS and has_address and not has_extras


def _checked_table(written: Json) -> Json:
    if not isinstance(written, dict):
        raise ValueError("should be a table: write [events], and `hub = …` under it")
    return written


EventName = Annotated[str, AfterValidator(_checked_name)]


@dataclass(frozen=True)
class HubSettings(Settings):
    """The `[events]` table: which hub carries events, and for how long."""

    hub: Annotated[str, BeforeValidator(_checked_hub)] = DATABASE
    password_env: str | None = None
    stream: Annotated[str, AfterValidator(_checked_stream)] = "foxflow"
    keep: Annotated[Duration, AfterValidator(_checked_keep)] = 7 * _DAY
    patience: Duration = 30.0
    """How long an `emit` node goes on trying a hub that cannot be reached."""

    def __post_init__(self) -> None:
        url = urlsplit(self.hub)
        if BROKERS.get(url.scheme) == "nats" and url.username and self.password_env is None:
            raise ValueError(f"to NATS, a user without a password is a token, {_USE_PASSWORD_ENV}")

    @property
    def address(self) -> str:
        """The URL without its user."""
        url = urlsplit(self.hub)
        return url._replace(netloc=url.netloc.rpartition("@")[2]).geturl()

    @property
    def identity(self) -> str:
        """What tells this hub from others. A position means something only to a hub with the same identity."""
        return DATABASE if self.hub == DATABASE else f"{self.address}#{self.stream}"


HubTable = Annotated[HubSettings, BeforeValidator(_checked_table)]
