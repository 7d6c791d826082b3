"""Reading Markdown files that may open with YAML between two `---` lines."""

import re
from pathlib import Path

from foxflow.model.decoding import decode_text
from foxflow.model.errors import FoxflowError
from foxflow.model.flowfile.yaml_reader import read_yaml
from foxflow.model.values import Object

_OPENING = re.compile(r"\s*^---[ \t]*$", re.MULTILINE)
_CLOSING = re.compile(r"^---[ \t]*$\n?", re.MULTILINE)
_ENTRY = re.compile(r"^(?P<key>[A-Za-z_][\w-]*):(?P<value>.*(?:\n(?:[ \t-].*|$))*)", re.MULTILINE)
_MAX_SIZE = 2**20
_MAX_DEPTH = 200


def read_front_matter(path: Path) -> tuple[Object, str]:
    """Return the file's fields, and the text after them with LF line ends. Errors name the file and the line.

    Roles and skills are often not strict YAML, which the agents that they were written for put up with.
    """

    def error_at(line: int, message: str) -> FoxflowError:
        return FoxflowError("EPARSE", f"{path}:{line}: {message}", {"file": str(path), "line": line})

    if not path.is_file():
        raise FoxflowError("ENOTFOUND", f"there is no file {path}")
    try:
        text = re.sub(r"\r\n?", "\n", decode_text(path.read_bytes()))
    except FoxflowError as error:
        raise error_at(error.details["line"], error.message) from None
    if not (opening := _OPENING.match(text)):
        return {}, text
    if not (closing := _CLOSING.search(text, opening.end())):
        line = opening[0].count("\n") + 1
        raise error_at(line, "the front matter that opens here is never closed; end it with a line of ---")
    block = text[opening.end() : closing.start()]
    fields = _as_yaml(block) or {key: value for entry in _ENTRY.finditer(block) for key, value in _field(entry).items()}
    return fields, text[closing.end() :]


def _field(entry: re.Match[str]) -> Object:
    """Read one key by itself. A value that is not YAML, such as `Use when: it has grown`, is the text as written."""
    return _as_yaml(entry[0]) or {entry["key"]: entry["value"].strip()}


def _as_yaml(text: str) -> Object | None:
    try:
        document = read_yaml(text, size=_MAX_SIZE, depth=_MAX_DEPTH)
    except FoxflowError:
        return None
    return document.value if isinstance(document.value, dict) and not document.problems else None
