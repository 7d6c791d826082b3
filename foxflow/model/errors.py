"""Errors as users see them: a code, a message that names the cause, and details."""

from collections.abc import Iterable
from typing import Any, Literal, Self, TypedDict

LOG_FORMAT = "%(asctime)s %(levelname)s %(message)s"
"""The format of `daemon.log` and `keeper.log`."""

Code = Literal[
    "ENOTFOUND",
    "EARG",
    "EALREADY",
    "ESTATE",
    "ECYCLE",
    "EPARSE",
    "ETIMEOUT",
    "ECANCELED",
    "ESCHEMA",
    "EEXEC",
    "ECONFLICT",
    "EAGENT",
    "ELIMIT",
    "EPOLICY",
    "ELOST",
    "EIO",
    "EINTERNAL",
]


class Failure(TypedDict):
    """An error as a value: what is stored, sent, and shown in an envelope's `error`."""

    code: Code
    message: str
    details: dict[str, Any]


def failure(code: Code, message: str, **details: Any) -> Failure:
    return {"code": code, "message": message, "details": details}


class FoxflowError(Exception):
    """A `Failure` on its way up the stack. Any other exception that reaches the top is a bug."""

    def __init__(self, code: Code, message: str, details: dict[str, Any] | None = None) -> None:
        super().__init__(code, message, details)
        self.code = code
        self.message = message
        self.details = details or {}

    def __str__(self) -> str:
        return self.message

    @classmethod
    def of(cls, error: Failure) -> Self:
        return cls(error["code"], error["message"], error["details"])

    @property
    def failure(self) -> Failure:
        return {"code": self.code, "message": self.message, "details": self.details}


class RunError(FoxflowError):
    """The failure of a run that was waited for. The envelope has its `data` too."""

    data: dict[str, Any]


def first_error(error: Exception) -> Exception:
    """Return the exception itself or, for a group of any depth, the first one in it."""
    while isinstance(error, ExceptionGroup):
        error = error.exceptions[0]
    return error


def as_failure(error: Exception) -> Failure:
    """Return the failure that a user is shown for any exception."""
    error = first_error(error)
    if isinstance(error, FoxflowError):
        return error.failure
    if isinstance(error, OSError):
        where = f": {error.filename}" if error.filename else ""
        return failure("EIO", f"{error.strerror or error}{where}")
    return failure("EINTERNAL", f"a bug in foxflow: {type(error).__name__}: {error}")


def logged_failure(error: Exception, doing: str) -> Failure:
    """Return `as_failure(error)`, and log the traceback if the error is a bug. `doing` says what was under way."""
    if not isinstance(error := first_error(error), FoxflowError | OSError):
        import logging  # only on this path, to keep the command line's start-up short

        logging.getLogger("foxflow").error("unexpected error while %s", doing, exc_info=error)
    return as_failure(error)


def suggest(typed: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known one, else all of them if they are few."""
    import difflib  # only on this path, to keep the command line's start-up short

    names = sorted(known)
    if nearest := difflib.get_close_matches(typed[:100], names, n=1):
        return f"; did you mean {nearest[0]!r}?"
    return f"; choose from {', '.join(names)}" if 0 < len(names) <= 12 else ""
