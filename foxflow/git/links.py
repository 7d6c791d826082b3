"""Mending the links between a repository and its worktrees, after either has moved.

`git worktree repair` is not used: in a copy of a repository, it makes the original's worktrees the copy's.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from foxflow.git.command import git
from foxflow.model.errors import FoxflowError

_PREFIX = "gitdir: "


def relink_worktrees(repository: str, checkouts: Iterable[str]) -> None:
    """Link these checkouts and the repository to each other. One that it has no entry for is left as it is."""
    try:
        entries = Path(repository, git(repository, "rev-parse", "--git-common-dir"), "worktrees").resolve()
    except FoxflowError:  # it is no longer a repository, as a run that commits will say
        return
    for top in map(Path, checkouts):
        if (old := _git_directory(top)) and (entry := entries / old.name).is_dir() and not _is_anothers(entry, top):
            for submodule, directory in _submodules(top):
                if name := str(directory).partition(f"/worktrees/{entry.name}/modules/")[2]:
                    _relink_submodule(submodule, entry / "modules" / name)
            _write(entry / "gitdir", str(top / ".git"))
            _write(top / ".git", f"{_PREFIX}{entry}")


def _git_directory(checkout: Path) -> Path | None:
    """Return where a checkout's `.git` file points."""
    if not (link := checkout / ".git").is_file():
        return None
    return Path(os.path.normpath(checkout / _read(link).removeprefix(_PREFIX)))


def _is_anothers(entry: Path, top: Path) -> bool:
    """Say whether a repository's entry belongs to some other checkout, which is still linked to it."""
    other = Path(os.path.normpath(entry / _read(entry / "gitdir"))).parent
    return other.resolve() != top.resolve() and _git_directory(other) == entry


def _submodules(checkout: Path) -> Iterator[tuple[Path, Path]]:
    """Yield each submodule that is checked out, at any depth, with where its `.git` file points."""
    listed = ""
    with suppress(FoxflowError):  # it has none
        listed = git(os.sep, "config", "-z", "--file", str(checkout / ".gitmodules"), "--get-regexp", r"\.path$")
    for setting in listed.split("\0")[:-1]:
        submodule = (checkout / setting.partition("\n")[2]).resolve()
        if checkout in submodule.parents and (directory := _git_directory(submodule)):
            yield submodule, directory
            yield from _submodules(submodule)


def _relink_submodule(submodule: Path, directory: Path) -> None:
    git(os.sep, "config", "--file", str(directory / "config"), "core.worktree", str(submodule))
    _write(submodule / ".git", f"{_PREFIX}{directory}")


def _read(path: Path) -> str:
    return os.fsdecode(path.read_bytes()).removesuffix("\n")


def _write(path: Path, line: str) -> None:
    (draft := path.with_name(f"{path.name}.foxflow")).write_bytes(os.fsencode(f"{line}\n"))
    draft.replace(path)
