"""Reading what a skill's entry program printed, as a result or an error."""

from typing import get_args

from foxflow.model.errors import Code, FoxflowError
from foxflow.model.values import Json, as_text, parse, shortened

_ENVELOPE_KEYS = {"version", "status", "command", "data", "meta", "error"}
_EXCERPT_WIDTH = 200


def read_reply(stdout: str, name: str) -> Json:
    """Return the JSON that skill `name` printed, or its envelope's data. An error envelope is raised."""
    if not (text := stdout.removeprefix("\ufeff").strip()):
        raise FoxflowError("EPARSE", f"skill {name!r} printed nothing; it should print its result as JSON")
    try:
        reply = parse(text, f"the output of skill {name!r}")
    except FoxflowError as error:
        message = (
            f"{error}; it begins {shortened(text, _EXCERPT_WIDTH)!r}. Print one JSON value, and anything else to stderr"
        )
        raise FoxflowError(error.code, message) from None
    if not _is_envelope(reply):
        return reply
    if reply["status"] == "error":
        raise _as_error(reply.get("error"), name)
    return reply.get("data")


def reported_error(stdout: str, name: str) -> FoxflowError | None:
    """Return the error in the envelope that a failed program printed, if it printed one."""
    try:
        reply = parse(stdout, name)
    except FoxflowError:
        return None
    return _as_error(reply.get("error"), name) if _is_envelope(reply) and reply["status"] == "error" else None


def _is_envelope(reply: Json) -> bool:
    """Say whether a value is exactly an envelope. Taking a user's object for one would drop its other fields."""
    return (
        isinstance(reply, dict)
        and reply.get("version") == 1
        and reply.get("status") in ("ok", "error")
        and ("data" in reply or "error" in reply)
        and reply.keys() <= _ENVELOPE_KEYS
    )


def _as_error(error: Json, name: str) -> FoxflowError:
    fields = error if isinstance(error, dict) else {"message": error}
    message = as_text(fields.get("message") or f"skill {name!r} failed without saying why")
    details = fields.get("details") or {}
    if not isinstance(details, dict):
        details = {"value": details}
    if (code := fields.get("code")) in get_args(Code):
        return FoxflowError(fields["code"], message, details)
    return FoxflowError("EEXEC", message, details if code is None else {"code": code} | details)
