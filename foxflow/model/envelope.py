"""The one shape in which nodes and commands give their results."""

from datetime import UTC, datetime
from typing import Literal, TypedDict

from foxflow.model.errors import Failure
from foxflow.model.values import Json, Object

EnvelopeStatus = Literal["ok", "error", "progress"]


class Envelope(TypedDict):
    """A result or an error, with the command that gave it and when."""

    version: int
    status: EnvelopeStatus
    command: str
    data: Json
    meta: Object
    error: Failure | None


def envelope(
    command: str,
    data: Json,
    error: Failure | None = None,
    *,
    at: float,
    status: EnvelopeStatus | None = None,
    **meta: Json,
) -> Envelope:
    """Build an envelope. Unless `status` is given, it follows from `error`."""
    return {
        "version": 1,
        "status": status or ("error" if error else "ok"),
        "command": command,
        "data": data,
        "meta": {"ts": timestamp(at), **meta},
        "error": error,
    }


def timestamp(at: float) -> str:
    """Return a Unix time as ISO 8601 in UTC, to the millisecond."""
    return datetime.fromtimestamp(at, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
