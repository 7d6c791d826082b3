"""Which files belong to a project."""

import os
from collections.abc import Iterator
from pathlib import Path

from foxflow.git.command import git
from foxflow.model.workspace import STATE_DIRECTORY

_NEVER = {".git", STATE_DIRECTORY}


def checkout_of(directory: Path) -> Path | None:
    """The top of the checkout that it is part of. A directory that is ignored as a whole is part of none."""
    top = next((each for each in (directory, *directory.parents) if (each / ".git").exists()), None)
    if top is None or top == directory:
        return top
    return top if _known_to_git(directory) else None


def files_in(directory: Path) -> Iterator[Path]:
    """Files and links, committed or not, without what git ignores."""
    if checkout_of(directory) is None:
        yield from _walk(directory)
        return
    for name in _known_to_git(directory):
        path = directory / name
        if not _NEVER.isdisjoint(Path(name).parts) or os.path.realpath(path.parent) != str(path.parent):
            continue  # git still lists what was in a folder that has become a link
        if path.is_symlink() or path.is_file():
            yield path
        elif (path / ".git").exists():
            yield from files_in(path)


def _known_to_git(directory: Path) -> list[str]:
    listed = git(str(directory), "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    return sorted(set(listed.split("\0")[:-1]))


def _walk(directory: Path) -> Iterator[Path]:
    for name in sorted(set(os.listdir(directory)) - _NEVER):
        path = directory / name
        if path.is_symlink() or path.is_file():
            yield path
        elif path.is_dir():
            yield from files_in(path) if (path / ".git").exists() else _walk(path)
