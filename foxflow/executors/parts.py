"""What a node is made of beyond its definition: a role, a skill, a function, or a table of `foxflow.toml`."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from foxflow.executors.skills.catalog import Skill, find_skill, list_skills
from foxflow.model.language import has_template
from foxflow.model.values import Json

_DIGEST_LENGTH = 16
_GENERATED = {".git", ".venv", "node_modules", "__pycache__"}


class Part(NamedTuple):
    """One such thing. A result is reused only while its digest is the same."""

    name: str
    """What a person calls it."""
    digest: str | None
    """None if the node's settings hold it already."""
    path: Path | None = None
    """Its file or folder, if that is one of the flow's own, and so no change to any other node."""


def digest_of(*values: object) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:_DIGEST_LENGTH]


def digest_of_files(path: Path) -> str:
    """Return the digest of a file, or of all that is in a folder."""
    files = [path] if path.is_file() else []
    for folder, folders, names in os.walk(path):
        folders[:] = sorted(set(folders) - _GENERATED)
        files += (Path(folder, name) for name in sorted(names) if os.path.isfile(os.path.join(folder, name)))
    return digest_of(*((os.path.relpath(file, path), _file_digest(file)) for file in files))


def skill_parts(name: Json, workspace: Path, home: Path | None) -> Iterator[Part]:
    """Yield the skill of this name. A template may name any."""
    skills: list[Skill] = list_skills(workspace, home)[0] if has_template(name) else [find_skill(name, workspace, home)]
    for skill in skills:
        if skill.path:
            yield Part(f"the skill {skill.name!r}", digest_of_files(skill.path), skill.path)


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
