"""Refusing a worktree in which a merge or another operation of git's was left half done."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from foxflow.git.command import git, git_paths
from foxflow.git.index import Entry, git_directory
from foxflow.model.errors import FoxflowError

_MARKER = re.compile(r"^(?:<{7,}|>{7,}) ", re.MULTILINE)
_OPERATIONS = {
    "rebase-apply/applying": "am",
    "rebase-apply": "rebase",
    "rebase-merge": "rebase",
    "sequencer": "cherry-pick or revert",
    "BISECT_LOG": "bisect",
}
"""The operation that each file in the git directory belongs to."""


def require_finished(top: str, entries: list[Entry], env: Mapping[str, str]) -> None:
    """Raise if an operation is under way, or if a file has conflicts, even one that was added with its markers."""
    sides = defaultdict(list)
    for entry in entries:
        if entry.tag == "U" and entry.stage != "1":
            sides[entry.path].append(entry.object)
    unmerged = {entry.path for entry in entries if entry.tag in "Mm"}
    files = sorted(unmerged.union(path for path, blobs in sides.items() if has_new_markers(top, path, blobs, env)))
    directory = git_directory(top)
    for name, operation in _OPERATIONS.items():
        if os.path.exists(os.path.join(directory, name)):
            message = f"a git {operation} was left half done" + (f", with {_conflicts_in(files)}" if files else "")
            raise FoxflowError("ESTATE", message, {"operation": operation, "files": files})
    if files:
        raise FoxflowError("ESTATE", f"a merge was left with {_conflicts_in(files)}", {"files": files})


def require_resolved(top: str, commits: Iterable[str], env: Mapping[str, str]) -> None:
    """Raise if a file still has the markers that one of these commits gave it."""
    files = {
        path
        for commit in commits
        for path in git_paths(top, "diff-tree", "-r", "-c", "-z", "--name-only", "--no-commit-id", commit, env=env)
        if has_new_markers(top, path, [f"{commit}^1:{path}", f"{commit}^2:{path}"], env)
    }
    if names := sorted(files):
        raise FoxflowError("ESTATE", f"a merge was committed with {_conflicts_in(names)}", {"files": names})


def _conflicts_in(files: list[str]) -> str:
    return f"conflicts in {', '.join(files)}"


def has_new_markers(top: str, path: str, sides: list[str], env: Mapping[str, str]) -> bool:
    """Say whether a file has more markers than the blobs from which it was merged. A test's fixture may have some."""
    file = Path(top, path)
    if file.is_symlink() or not file.is_file() or not (count := len(_MARKER.findall(os.fsdecode(file.read_bytes())))):
        return False
    for side in sides:
        with suppress(FoxflowError):  # that side has no such file
            if len(_MARKER.findall(git(top, "cat-file", "blob", side, env=env))) >= count:
                return False
    return True
