"""Making a worktree, committing it, and discarding it."""

import fcntl
import glob
import os
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from foxflow.git.command import commit_of, git, unattended
from foxflow.model.errors import FoxflowError
from foxflow.model.values import Object
from foxflow.model.workspace import STATE_DIRECTORY, Workspace


def open_worktree(
    *,
    source: str,
    shelf: str,
    name: str,
    unique: str,
    base: str,
    branch: str | None,
    copy: list[str],
    resumed: str | None,
    is_rerun: bool,
) -> Object:
    """`source` may be a folder within its repository. `path` is then the same folder of the new checkout."""
    try:
        commit = commit_of(source, base)
    except FoxflowError as error:
        raise FoxflowError(error.code, f"the base {base!r} is not a commit ({error})") from None
    commit = git(source, "merge-base", commit, resumed) if resumed else commit
    os.makedirs(shelf, exist_ok=True)
    with _alone(shelf):
        name = unique if os.path.lexists(os.path.join(shelf, name)) else name
        top = os.path.join(shelf, name)
        run = os.path.basename(shelf)[-8:].lower()
        branch = git(source, "check-ref-format", "--branch", branch or f"foxflow/{run}/{name}")
        if is_rerun and git(source, "for-each-ref", f"refs/heads/{branch}"):
            branch = f"{branch}-{run}"
        git(source, "worktree", "add", "--quiet", "--no-checkout", "-b", branch, top, resumed or commit)
    git(top, "reset", "--quiet", "--hard")
    path = os.path.normpath(os.path.join(top, git(source, "rev-parse", "--show-prefix")))
    os.makedirs(path, exist_ok=True)
    copied = [os.path.relpath(each, top) for name in _matches(copy, source) for each in _copy(source, path, name)]
    return {"path": path, "branch": branch, "top": top, "base": commit, "copied": copied, "resumed": resumed}


def commit_worktree(*, path: str, branch: str, top: str, base: str, copied: list[str], message: str) -> Object:
    """What `copy` brought stays out of the commit, whether git ignores it or not."""
    if not os.path.isfile(os.path.join(top, ".git")):  # git would look further up, and commit the user's checkout
        raise FoxflowError("EIO", "it is no longer a worktree")
    git(top, "add", "--all")
    if copied:
        git(top, "--literal-pathspecs", "reset", "--quiet", "--", *copied)
    if git(top, "diff", "--cached", "--name-only"):
        git(top, *unattended(top), "commit", "--quiet", "--message", message)
    changed = git(top, "diff", "--name-only", "--no-renames", "-z", base, "HEAD").split("\0")[:-1]
    now_on = git(top, "branch", "--show-current") or branch
    return {"path": path, "branch": now_on, "commit": commit_of(top, "HEAD"), "changed_files": changed}


def discard_worktree(*, source: str, top: str, branch: str) -> None:
    """With its branch, whatever they hold. It is the only one on its shelf."""
    with _alone(shelf := os.path.dirname(top)):
        git(source, "worktree", "remove", "--force", "--force", top)
        git(source, "update-ref", "-d", f"refs/heads/{branch}")
    os.rmdir(shelf)


@contextmanager
def _alone(shelf: str) -> Iterator[None]:
    """Git fails, and does not wait, when it finds its own locks taken."""
    with open(os.path.join(os.path.dirname(shelf), "lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _matches(patterns: list[str], source: str) -> Iterator[str]:
    """A pattern may match nothing, since not everyone has a `.env`."""
    for pattern in patterns:
        yield from map(os.path.normpath, glob.glob(pattern, root_dir=source, recursive=True, include_hidden=True))


def _copy(source: str, target: str, name: str) -> Iterator[str]:
    """Gives the paths that it made. What is checked out is left as it is, and a tracked folder gets what it lacks."""
    if {".git", STATE_DIRECTORY} & set(name.split(os.sep)):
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


def worktrees_by_run(workspace: Workspace) -> dict[str, list[Path]]:
    shelves = Path(workspace.path("worktrees")).glob("*/")
    return {shelf.name: sorted(shelf.iterdir()) for shelf in shelves if shelf.is_dir()}


def remove_clean(
    worktrees: Collection[Path], workspace: Workspace, env: Mapping[str, str], *, dry_run: bool
) -> list[Object]:
    outcomes = []
    for path in worktrees:
        try:
            reason = _reason_to_keep(str(path), env)
            if reason is None and not dry_run:
                git(workspace.root, "worktree", "remove", str(path), env=env)
                with suppress(OSError):  # the run has others
                    path.parent.rmdir()
        except FoxflowError as error:
            reason = error.message
        outcomes.append({"path": str(path), "removed": reason is None, "reason": reason})
    return outcomes


def _reason_to_keep(path: str, env: Mapping[str, str]) -> str | None:
    if not os.path.isfile(os.path.join(path, ".git")):
        return "it is not a git worktree"
    if git(path, "status", "--porcelain", "--untracked-files=normal", env=env):
        return "it has uncommitted work"
    if not git(path, "for-each-ref", "--count=1", "--contains", "HEAD", env=env):
        return "it has commits that are on no branch"
    return None
