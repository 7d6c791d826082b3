"""Making worktrees, committing them, and removing them."""

import fcntl
import glob
import os
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypedDict

from foxflow.git.command import commit_of, git, unattended_options
from foxflow.git.repository import is_on_a_ref, prefix_of
from foxflow.model.errors import FoxflowError
from foxflow.model.marker import MARKER
from foxflow.model.worktree import Worktree, WorktreeCommit


class Removal(TypedDict):
    """What `remove_if_clean` did with one worktree."""

    path: str
    removed: bool
    reason: str | None
    """Why it stays."""


def open_worktree(
    *,
    source: str,
    directory: str,
    name: str,
    fallback_name: str,
    base: str,
    branch: str | None,
    branch_prefix: str,
    branch_suffix: str | None,
    copy: list[str],
    resumed: str | None,
) -> Worktree:
    """Make a worktree at `directory/name`, or under `fallback_name` if that is taken, on a new branch.

    The branch is by default `branch_prefix` and the name. If it exists, `branch_suffix` is added to it; without one,
    that is an error. It starts at the commit `resumed`, else at `base`. `source` may be a folder within its
    repository, and the result's `path` is then the same folder of the new checkout.
    """
    try:
        commit = commit_of(source, base)
    except FoxflowError as error:
        raise FoxflowError(error.code, f"the base {base!r} is not a commit ({error})") from None
    commit = git(source, "merge-base", commit, resumed) if resumed else commit
    os.makedirs(directory, exist_ok=True)
    with _locked(directory):
        name = fallback_name if os.path.lexists(os.path.join(directory, name)) else name
        top = os.path.join(directory, name)
        branch = git(source, "check-ref-format", "--branch", branch or branch_prefix + name)
        if branch_suffix and git(source, "for-each-ref", f"refs/heads/{branch}"):
            branch += branch_suffix
        git(source, "worktree", "add", "--quiet", "--no-checkout", "-b", branch, top, resumed or commit)
    git(top, "reset", "--quiet", "--hard")
    path = os.path.normpath(os.path.join(top, prefix_of(source)))
    os.makedirs(path, exist_ok=True)
    copied = [os.path.relpath(each, top) for name in _matches(copy, source) for each in _copy(source, path, name)]
    return {"path": path, "branch": branch, "top": top, "base": commit, "copied": copied, "resumed": resumed}


def commit_worktree(*, path: str, branch: str, top: str, base: str, copied: list[str], message: str) -> WorktreeCommit:
    """Commit all that has changed. What `copy` brought stays out, whether git ignores it or not."""
    if not os.path.isfile(os.path.join(top, ".git")):  # git would look further up, and commit the user's checkout
        raise FoxflowError("EIO", "it is no longer a worktree")
    git(top, "add", "--all")
    if copied:
        git(top, "--literal-pathspecs", "reset", "--quiet", "--", *copied)
    if git(top, "diff", "--cached", "--name-only"):
        git(top, *unattended_options(top), "commit", "--quiet", "--message", message)
    changed = git(top, "diff", "--name-only", "--no-renames", "-z", base, "HEAD").split("\0")[:-1]
    now_on = git(top, "branch", "--show-current") or branch
    return {"path": path, "branch": now_on, "commit": commit_of(top, "HEAD"), "changed_files": changed}


def discard_worktree(*, source: str, top: str, branch: str) -> None:
    """Remove a worktree and its branch, whatever they hold, and its parent directory, which holds no other."""
    with _locked(directory := os.path.dirname(top)):
        git(source, "worktree", "remove", "--force", "--force", top)
        git(source, "update-ref", "-d", f"refs/heads/{branch}")
    os.rmdir(directory)


@contextmanager
def _locked(directory: str) -> Iterator[None]:
    """Hold the lock that `directory` shares with its siblings. Git fails, and does not wait, on its own locks."""
    with open(os.path.join(os.path.dirname(directory), "lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _matches(patterns: list[str], source: str) -> Iterator[str]:
    """Yield the paths that the patterns match. One may match nothing, since not everyone has a `.env`."""
    for pattern in patterns:
        yield from map(os.path.normpath, glob.glob(pattern, root_dir=source, recursive=True, include_hidden=True))


def _copy(source: str, target: str, name: str) -> Iterator[str]:
    """Copy a path, and yield the paths made. What is checked out stays, and a tracked folder gets what it lacks."""
    if {".git", MARKER} & set(name.split(os.sep)):
        return
    origin, destination = os.path.join(source, name), os.path.join(target, name)
    if not os.path.lexists(destination):
        os.makedirs(os.path.dirname(destination), exist_ok=True)
        if os.path.isdir(origin):
            shutil.copytree(origin, destination, symlinks=True)
        else:
            shutil.copy2(origin, destination)
        yield destination
    elif os.path.isdir(origin) and not os.path.islink(destination) and os.path.isdir(destination):
        for child in os.listdir(origin):
            yield from _copy(source, target, os.path.join(name, child))


def list_worktrees(root: str) -> dict[str, list[Path]]:
    """Return the worktrees in each directory under `root`, by that directory's name."""
    return {each.name: sorted(each.iterdir()) for each in Path(root).glob("*/") if each.is_dir()}


def remove_if_clean(
    repository: str, worktrees: Collection[Path], env: Mapping[str, str], *, dry_run: bool
) -> list[Removal]:
    """Remove the worktrees that hold no work of their own. Their branches stay."""
    removals: list[Removal] = []
    for path in worktrees:
        try:
            reason = _reason_to_keep(str(path), env)
            if reason is None and not dry_run:
                with _locked(str(path.parent)):
                    git(repository, "worktree", "remove", str(path), env=env)
                with suppress(OSError):  # it holds others
                    path.parent.rmdir()
        except FoxflowError as error:
            reason = error.message
        removals.append({"path": str(path), "removed": reason is None, "reason": reason})
    return removals


def _reason_to_keep(path: str, env: Mapping[str, str]) -> str | None:
    if not os.path.isfile(os.path.join(path, ".git")):
        return "it is not a git worktree"
    if git(path, "status", "--porcelain", "--untracked-files=normal", env=env):
        return "it has uncommitted work"
    if not is_on_a_ref(path, "HEAD", env):
        return "it has commits that are on no branch"
    return None
