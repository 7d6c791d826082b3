"""`fs/read`: a file's text."""

from dataclasses import dataclass

from foxflow.executors.skills.builtin.arguments import read_arguments
from foxflow.executors.skills.builtin.files import read_file
from foxflow.executors.skills.builtin.limits import checked_path
from foxflow.model.values import Json, Object


@dataclass(frozen=True)
class Arguments:
    path: str


def run(data: Json) -> Object:
    path = checked_path(read_arguments(Arguments, data, main="path").path)
    content = read_file(path)
    return {"path": str(path), "content": content.decode("utf-8-sig", "replace"), "bytes": len(content)}
