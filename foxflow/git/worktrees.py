"""Making the checkout of a worktree, and undoing that."""

import glob
import hashlib
import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path, PurePath

from foxflow.git.branches import find_branch, free_branch
from foxflow.git.checkpoints import files_at, put_files
from foxflow.git.command import git, git_paths
from foxflow.git.disposal import locked, remove_checkout, remove_if_empty
from foxflow.git.index import git_directory
from foxflow.git.spares import fill
from foxflow.git.staging import digest_of
from foxflow.model.marker import MARKER
from foxflow.model.worktree import FileChange, Worktree

COPIED_FILE = "foxflow-copied.json"
"""Lists what `copy` brought, in the checkout's git directory, for when the run's journal is gone."""


def check_out(*, source: str, worktree: Worktree, copy: list[str], has_branch: bool, suffix: str | None) -> Worktree:
    """Give a worktree a new checkout that holds its `files`, and return it with what `copy` brought.

    `source` is a checkout of the same repository, or the workspace's folder within one. Unless the worktree
    `has_branch` already, one of that name is another's, and it takes the name with `suffix`.
    """
    top, branch, files = worktree["top"], worktree["branch"], worktree["files"]
    os.makedirs(os.path.dirname(directory := os.path.dirname(top)), exist_ok=True)
    if os.path.lexists(top):  # an attempt that was lost has left it
        discard_worktree(source=source, top=top, branch=None if has_branch else branch, suffix=suffix)
    with locked(directory):
        os.makedirs(directory, exist_ok=True)
        branch = branch if has_branch else free_branch(source, branch, suffix, top, os.environ)
        adding = ("worktree", "add", "--quiet", "--no-checkout", "--force", "--detach", top, files["head"])
        git(source, "-c", "core.logAllRefUpdates=true", *adding)  # git adds to a reflog that exists, whatever that says
        is_new = not (has_branch and find_branch(source, branch, os.environ))
        # The checkout is on a new branch before that exists, so it is known for this one's wherever a stop comes.
        git(top, "symbolic-ref", "HEAD", ref := f"refs/heads/{branch}")
        if is_new:
            git(top, "update-ref", "-m", "foxflow", ref, files["head"], "")
    fill(top)
    is_there = is_new and files["commit"] == files["head"] and not files["ignored"]
    if not is_there:
        put_files(top, {"before": files_at(top, "HEAD", os.environ), "after": files}, os.environ)
    os.makedirs(path := worktree["path"], exist_ok=True)
    copied = [os.path.relpath(each, top) for each in copy_into(path, source, copy)]
    if copied:
        Path(git_directory(top), COPIED_FILE).write_text(json.dumps(copied))
    return {**worktree, "branch": branch, "copied": copied}


def take_over(*, top: str, change: FileChange) -> None:
    """Make an earlier run's checkout hold other files. That run has ended, so a lock on the index is a stale one."""
    with suppress(FileNotFoundError):
        os.unlink(os.path.join(git_directory(top), "index.lock"))
    put_files(top, change, os.environ)


def discard_worktree(
    *,
    source: str,
    top: str,
    branch: str | None,
    suffix: str | None = None,
    is_own: bool = False,
    env: Mapping[str, str] = os.environ,
) -> None:
    """Remove a checkout whatever it holds, and its folder if it is the last.

    The branch, with or without `suffix`, goes too if the checkout is on it, or if it `is_own` in any case.
    """
    if not os.path.isdir(directory := os.path.dirname(top)):
        return
    with locked(directory):
        for name in {branch, branch + (suffix or "")} if branch else ():
            if (found := find_branch(source, name, env)) and (is_own or found.checkout == os.path.realpath(top)):
                git(source, "update-ref", "-d", f"refs/heads/{name}", env=env)
    remove_checkout(source, top, env)
    remove_if_empty(directory)


def copy_into(target: str, source: str, patterns: list[str]) -> list[str]:
    """Copy what the patterns match from one directory to another, and return the paths made."""
    return [each for name in _matches(patterns, source) for each in _copy(source, target, name)]


def copy_digests(source: str, patterns: list[str], env: Mapping[str, str]) -> dict[str, str]:
    """Return a digest of what each pattern would bring. Files that git tracks or ignores have no part in it."""
    listing = ("ls-files", "-z", "--others", "--exclude-standard")
    untracked = [PurePath(path) for path in git_paths(source, *listing, env=env)] if patterns else []
    digests = {}
    for pattern in patterns if untracked else ():
        matched = set(map(PurePath, _matches([pattern], source)))
        if paths := [str(path) for path in untracked if not matched.isdisjoint((path, *path.parents))]:
            contents = json.dumps({path: digest_of(source, path, env) for path in paths})
            digests[pattern] = hashlib.sha256(contents.encode()).hexdigest()
    return digests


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
