"""Reading Markdown files that may open with YAML between two `---` lines."""

import re
from pathlib import Path

from foxflow.model.decoding import decode_text
from foxflow.model.errors import Code, FoxflowError
from foxflow.model.flowfile.yaml_reader import read_yaml
from foxflow.model.values import Object

_OPENING = re.compile(r"\s*^---[ \t]*$", re.MULTILINE)
_CLOSING = re.compile(r"^---[ \t]*$\n?", re.MULTILINE)
_MAX_SIZE = 2**20
_MAX_DEPTH = 200


def read_front_matter(path: Path) -> tuple[Object, str]:
    """Return the file's fields, and the text after them with LF line ends. Errors name the file and the line."""

    def error_at(line: int, message: str, code: Code = "EPARSE") -> FoxflowError:
        return FoxflowError(code, f"{path}:{line}: {message}", {"file": str(path), "line": line})

    if not path.is_file():
        raise FoxflowError("ENOTFOUND", f"there is no file {path}")
    try:
        text = re.sub(r"\r\n?", "\n", decode_text(path.read_bytes()))
    except FoxflowError as error:
        raise error_at(error.details["line"], error.message) from None
    if not (opening := _OPENING.match(text)):
        return {}, text
    above = "\n" * opening[0].count("\n")  # keeps the YAML's line numbers the same as the file's
    if not (closing := _CLOSING.search(text, opening.end())):
        raise error_at(len(above) + 1, "the front matter that opens here is never closed; end it with a line of ---")
    try:
        document = read_yaml(above + text[opening.end() : closing.start()], size=_MAX_SIZE, depth=_MAX_DEPTH)
    except FoxflowError as error:
        raise error_at(error.details["line"], error.message, error.code) from None
    if document.problems:
        raise error_at(*document.problems[0])
    if not isinstance(document.value, dict | None):
        raise error_at(document.line(()), "the front matter should be lines of `key: value`")
    return document.value or {}, text[closing.end() :]
