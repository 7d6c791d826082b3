"""Mocks: results to use in place of running nodes.

A mock is the result itself, unless it is an object with one of the keys in `FORMS`.
"""

from collections.abc import Iterator
from typing import NamedTuple, get_args

from foxflow.model.config import Limits
from foxflow.model.errors import Code, Failure, failure, suggest
from foxflow.model.flowfile.mapping import read_mapping
from foxflow.model.language import KeyPath
from foxflow.model.settings import Problem, validation_error
from foxflow.model.values import Json, Object, as_text

FORMS = ("$result", "$error", "$rounds", "$items", "$approve", "$reject")
_LISTS = ("$rounds", "$items")


class Mock(NamedTuple):
    """One mock: which of the `FORMS` it has, and the value under that key."""

    form: str
    value: Json

    @property
    def error(self) -> Failure:
        """The failure that an `$error` stands for. Its value is a message, or the fields of an error."""
        fields = self.value if isinstance(self.value, dict) else {"message": self.value}
        message = as_text(fields.get("message") or "a mocked failure")
        return failure(fields.get("code", "EAGENT"), message) | {"details": fields.get("details", {})}

    @property
    def comment(self) -> str | None:
        """The comment of an `$approve` or a `$reject`."""
        return self.value if isinstance(self.value, str) else None


def read_mocks_file(path: str, limits: Limits) -> Object:
    """Read a file that maps labels to mocks."""
    document = read_mapping(path, path, limits, "a file of mocks is lines of `LABEL: RESULT`")
    if document.problems:
        raise validation_error([Problem((), message, "EPARSE", path, line) for line, message in document.problems])
    mocks: Object = document.value
    return mocks


def pick(written: Json, round_: int, item: int) -> Mock:
    """Return the mock for one instance. Past the end of a list, its last entry is used."""
    while (mock := _read(written)).form in _LISTS:
        written = mock.value[min(round_ - 1 if mock.form == "$rounds" else item, len(mock.value) - 1)]
    return mock


def entries(written: Json, path: KeyPath) -> Iterator[tuple[KeyPath, Mock]]:
    """Yield each mock that `pick` could return, with its path."""
    mock = _read(written)
    if mock.form in _LISTS and isinstance(mock.value, list) and mock.value:
        for index, entry in enumerate(mock.value):
            yield from entries(entry, (*path, mock.form, index))
    else:
        yield path, mock


def problem_of(mock: Mock, path: KeyPath) -> Problem | None:
    """Return what is wrong with one of the mocks that `entries` yields, or None."""
    if mock.form not in FORMS:
        return Problem(path, f"unknown form {mock.form!r}{suggest(mock.form, FORMS)}")
    if mock.form in _LISTS:
        return Problem(path, f"{mock.form} should be a list, with at least one entry")
    if mock.form == "$error" and (code := mock.error["code"]) not in get_args(Code):
        return Problem(path, f"unknown code {code!r}{suggest(str(code), get_args(Code))}")
    if mock.form == "$error" and not isinstance(mock.error["details"], dict):
        return Problem(path, "an error's `details` should be an object")
    return None


def _read(written: Json) -> Mock:
    if isinstance(written, dict) and len(written) == 1 and (form := next(iter(written))).startswith("$"):
        return Mock(form, written[form])
    return Mock("$result", written)
