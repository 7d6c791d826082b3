"""`fs/ls`: what is in a folder."""

import stat
from dataclasses import dataclass
from pathlib import Path

from foxflow.executors.skills.builtin.arguments import read_arguments
from foxflow.executors.skills.builtin.files import walk
from foxflow.executors.skills.builtin.limits import checked_path
from foxflow.model.errors import FoxflowError
from foxflow.model.values import Json, Object

_TYPES = {stat.S_IFREG: "file", stat.S_IFDIR: "directory", stat.S_IFLNK: "symlink"}


@dataclass(frozen=True)
class Arguments:
    path: str = "."
    glob: str = "*"
    recursive: bool = False
    hidden: bool = False


def run(data: Json) -> Object:
    arguments = read_arguments(Arguments, data, main="path")
    folder = checked_path(arguments.path)
    if not folder.is_dir():
        raise FoxflowError("EARG", f"{folder} is not a folder; fs/read reads a file")
    paths = walk(folder, arguments.glob, recursive=arguments.recursive, hidden=arguments.hidden)
    return {"path": str(folder), "entries": [_entry(path) for path in sorted(paths, key=str)]}


def _entry(path: Path) -> Object:
    status = path.lstat()
    kind = _TYPES.get(stat.S_IFMT(status.st_mode), "other")
    return {"name": path.name, "path": str(path), "type": kind, "size": status.st_size if kind == "file" else 0}
