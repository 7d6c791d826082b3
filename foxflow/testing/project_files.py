"""Listing the files that belong to a project, in a git checkout or outside one."""

import os
from collections.abc import Iterator
from pathlib import Path

from foxflow.git.command import git
from foxflow.model.errors import FoxflowError
from foxflow.model.marker import MARKER

_EXCLUDED = {".git", MARKER}


def checkout_of(directory: Path) -> Path | None:
    """Return the top of the checkout that a directory is part of. One that is ignored as a whole is part of none."""
    top = _top_level(directory)
    return top if top is None or top == directory or _known_to_git(directory) else None


def files_in(directory: Path) -> Iterator[Path]:
    """Yield a directory's files and links, committed or not, without what git ignores."""
    return _checkout_files(directory) if checkout_of(directory) else _walk(directory)


def _top_level(directory: Path) -> Path | None:
    """Ask git for the top of the checkout. That a `.git` exists proves nothing: it may be empty or broken."""
    try:
        return Path(git(str(directory), "rev-parse", "--show-toplevel", env=os.environ | {"LC_ALL": "C"}))
    except FoxflowError as error:
        if "dubious ownership" in error.message:  # a real checkout, whose ignored files must stay out of a copy
            raise
        return None


def _known_to_git(directory: Path) -> list[str]:
    listed = git(str(directory), "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    return sorted(set(listed.split("\0")[:-1]))


def _checkout_files(directory: Path) -> Iterator[Path]:
    for name in _known_to_git(directory):
        path = directory / name
        if not _EXCLUDED.isdisjoint(Path(name).parts) or os.path.realpath(path.parent) != str(path.parent):
            continue  # git still lists what was in a folder that has become a link
        if path.is_symlink() or path.is_file():
            yield path
        elif (path / ".git").exists():
            yield from _subdirectory_files(path)


def _walk(directory: Path) -> Iterator[Path]:
    for name in sorted(set(os.listdir(directory)) - _EXCLUDED):
        path = directory / name
        if path.is_symlink() or path.is_file():
            yield path
        elif path.is_dir():
            yield from _subdirectory_files(path)


def _subdirectory_files(directory: Path) -> Iterator[Path]:
    """Yield the files of a subdirectory, which may be a submodule or another checkout."""
    is_checkout = (directory / ".git").exists() and _top_level(directory) == directory
    return _checkout_files(directory) if is_checkout else _walk(directory)
