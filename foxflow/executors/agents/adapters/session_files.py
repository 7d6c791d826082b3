"""Following the files in which a CLI keeps its sessions, for the usage that its output leaves out."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from foxflow.executors.agents.adapter import Turn
from foxflow.model.values import Object


def home_of(turn: Turn, variable: str, folder: str = "") -> Path:
    """Return the directory that a variable of the CLI's names, else a folder in its user's home."""
    return Path(turn.cwd, turn.env.get(variable) or Path(turn.env.get("HOME") or Path.home(), folder))


class SessionFiles:
    """Reads files of JSON lines as they grow, and each line once."""

    def __init__(self, marker: str) -> None:
        """Only lines that hold `marker` are parsed, since the others can be many and long."""
        self._marker = marker.encode()
        self._offsets: dict[Path, int] = {}

    def new_records(self, paths: Iterable[Path]) -> Iterator[Object]:
        """Yield what these files have gained. One that cannot be read gives nothing, and leaves the usage partial."""
        for path in paths:
            with suppress(OSError), path.open("rb") as file:
                offset = file.seek(self._offsets.get(path, 0))
                for line in file:
                    if not line.endswith(b"\n"):
                        break
                    self._offsets[path] = offset = offset + len(line)
                    if self._marker in line and (record := parsed(line)):
                        yield record


def parsed(text: bytes) -> Object | None:
    """Return a JSON object, or None for anything else, such as one that is half written."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None
