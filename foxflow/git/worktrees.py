"""Making the checkout of a worktree, and undoing that."""

import fcntl
import glob
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from foxflow.git.branches import find_branch, free_branch
from foxflow.git.checkpoints import files_at, put_files
from foxflow.git.command import git
from foxflow.git.staging import git_directory
from foxflow.model.errors import FoxflowError
from foxflow.model.marker import MARKER
from foxflow.model.worktree import FileChange, Worktree


def check_out(*, source: str, worktree: Worktree, copy: list[str], has_branch: bool, suffix: str | None) -> Worktree:
    """Give a worktree a new checkout that holds its `files`, and return it with what `copy` brought.

    `source` is a checkout of the same repository, or the workspace's folder within one. Unless the worktree
    `has_branch` already, one of that name is another's, and it takes the name with `suffix`.
    """
    top, branch, files = worktree["top"], worktree["branch"], worktree["files"]
    os.makedirs(os.path.dirname(directory := os.path.dirname(top)), exist_ok=True)
    with locked(directory):
        os.makedirs(directory, exist_ok=True)
        branch = branch if has_branch else free_branch(source, branch, suffix, top, os.environ)
        _remove_checkout(source, top)  # an attempt that was lost has left it
        at = [branch] if find_branch(source, branch, os.environ) else ["-b", branch, files["head"]]
        git(source, "worktree", "add", "--quiet", "--no-checkout", "--force", *at[:-1], top, at[-1])
    git(top, "reset", "--quiet", "--hard")
    put_files(top, {"before": files_at(top, "HEAD", os.environ), "after": files}, os.environ)
    os.makedirs(path := worktree["path"], exist_ok=True)
    copied = [os.path.relpath(each, top) for name in _matches(copy, source) for each in _copy(source, path, name)]
    return {**worktree, "branch": branch, "copied": copied}


def take_over(*, top: str, change: FileChange) -> None:
    """Make an earlier run's checkout hold other files. That run has ended, so a lock on the index is a stale one."""
    with suppress(FileNotFoundError):
        os.unlink(os.path.join(git_directory(top), "index.lock"))
    put_files(top, change, os.environ)


def release_checkout(*, source: str, top: str) -> None:
    """Remove a checkout whose work is committed. Its branch stays."""
    with locked(os.path.dirname(top)):
        _remove_checkout(source, top)


def discard_worktree(*, source: str, top: str, branch: str | None, env: Mapping[str, str] = os.environ) -> None:
    """Remove a checkout whatever it holds, with the given branch if it is on that, and its folder if it is the last."""
    if os.path.isdir(directory := os.path.dirname(top)):
        with locked(directory):
            made = branch and find_branch(source, branch, env)
            _remove_checkout(source, top, env)
            if made and made.checkout == top:
                git(source, "update-ref", "-d", f"refs/heads/{branch}", env=env)
            with suppress(OSError):  # it holds others
                os.rmdir(directory)


def _remove_checkout(source: str, top: str, env: Mapping[str, str] = os.environ) -> None:
    if os.path.lexists(top):
        with suppress(FoxflowError):  # git had not yet heard of it
            git(source, "worktree", "remove", "--force", "--force", top, env=env)
        shutil.rmtree(top, ignore_errors=True)


@contextmanager
def locked(directory: str) -> Iterator[None]:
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
