"""`text/grep`: the lines that match a pattern."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from foxflow.executors.skills.builtin.arguments import read_arguments
from foxflow.executors.skills.builtin.files import read_file, walk
from foxflow.executors.skills.builtin.limits import check_size, checked_path
from foxflow.model.errors import FoxflowError
from foxflow.model.values import Json, Object, encode

_BINARY_PROBE_SIZE = 8000  # as far as git looks for a NUL


@dataclass(frozen=True)
class Arguments:
    pattern: str
    text: str | None = None
    path: str | None = None
    glob: str = "*"
    ignore_case: bool = False


def run(data: Json) -> Object:
    arguments = read_arguments(Arguments, data)
    if (arguments.text is None) == (arguments.path is None):
        raise FoxflowError("EARG", "give exactly one of text and path to search")
    try:
        pattern = re.compile(arguments.pattern, re.IGNORECASE if arguments.ignore_case else re.NOFLAG)
    except (re.error, OverflowError, RecursionError) as error:
        raise FoxflowError("EPARSE", f"pattern is not a valid regular expression: {error}") from None
    matches: list[Object] = []
    size = 0
    for path, text in _texts(arguments):
        for number, raw_line in enumerate(io.StringIO(text), start=1):
            if pattern.search(line := raw_line.removesuffix("\n").removesuffix("\r")):
                matches.append({"path": path, "line": number, "text": line})
                size += len(encode(matches[-1]))
                check_size(size, "the list of matches")
    return {"matches": matches, "count": len(matches)}


def _texts(arguments: Arguments) -> Iterator[tuple[str | None, str]]:
    if arguments.text is not None:
        yield None, arguments.text
    if arguments.path is not None:
        root = checked_path(arguments.path)
        found = filter(_is_text, walk(root, arguments.glob, recursive=True, hidden=True)) if root.is_dir() else [root]
        for path in sorted(found, key=str):
            yield str(path), read_file(path).decode("utf-8-sig", "replace")


def _is_text(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        return b"\0" not in file.read(_BINARY_PROBE_SIZE)
