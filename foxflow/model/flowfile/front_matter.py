"""Markdown files that may open with YAML between two `---` lines."""

import re
from pathlib import Path

from foxflow.model.errors import Code, FoxflowError
from foxflow.model.flowfile.yaml_reader import read_yaml
from foxflow.model.values import Object

_OPENING = re.compile(r"\s*^---[ \t]*$", re.MULTILINE)
_CLOSING = re.compile(r"^---[ \t]*$\n?", re.MULTILINE)
_SIZE = 2**20
_DEPTH = 200


def read_front_matter(path: Path) -> tuple[Object, str]:
    """The file's fields, and the text after them with LF line ends. Errors name the file and the line."""

    def fault(line: int, message: str, code: Code = "EPARSE") -> FoxflowError:
        return FoxflowError(code, f"{path}:{line}: {message}", {"file": str(path), "line": line})

    if not path.is_file():
        raise FoxflowError("ENOTFOUND", f"there is no file {path}")
    text = path.read_text("utf-8-sig", "replace")
    if "\0" in text:
        raise fault(1, "the file has NUL bytes, so it was probably saved as UTF-16; save it as UTF-8")
    if not (opening := _OPENING.match(text)):
        return {}, text
    above = "\n" * opening[0].count("\n")  # keeps the YAML's line numbers the same as the file's
    if not (closing := _CLOSING.search(text, opening.end())):
        raise fault(len(above) + 1, "the front matter that opens here is never closed; end it with a line of ---")
    try:
        document = read_yaml(above + text[opening.end() : closing.start()], size=_SIZE, depth=_DEPTH)
    except FoxflowError as error:
        raise fault(error.details["line"], error.message, error.code) from None
    if document.problems:
        raise fault(*document.problems[0])
    if not isinstance(document.value, dict | None):
        raise fault(document.line(()), "the front matter should be lines of `key: value`")
    return document.value or {}, text[closing.end() :]
