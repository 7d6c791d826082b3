"""Handing the files of a checkout that is no longer needed to a new one, which saves writing them all again.

A spare is those files, with the index as it was when they were checked out. Git's entry for the old checkout is not
part of it, so nothing of that is handed on: no reflog, settings, submodules or half-done operation. Of the files, only
those are kept that nothing has touched since. A spare is made and taken by renaming, so a crash leaves none half-made.
"""

import os
import shutil
import stat
import tempfile
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from foxflow.git.command import git, git_paths
from foxflow.git.disposal import locked, remove_checkout, remove_tree, unregister
from foxflow.git.index import git_directory
from foxflow.model.errors import FoxflowError

_FIRST_INDEX = "foxflow-first-index"
_READY = "ready-"


def spares_in(directory: str) -> str:
    """Return the folder for the spares of a folder of checkouts."""
    return os.path.join(directory, ".spares")


def fill(top: str) -> None:
    """Give a checkout that has no files yet those of its HEAD, from a spare if there is one."""
    own = git_directory(top)
    if spare := _claim(os.path.dirname(top)):
        _move_in(spare, top)
        with suppress(OSError):  # that is not this checkout's fault, and `remove_leftovers` will tell of it
            remove_tree(spare)
    git(top, "reset", "--quiet", "--hard", "--no-recurse-submodules")
    shutil.copy2(os.path.join(own, "index"), os.path.join(own, _FIRST_INDEX))


def make_spare(repository: str, top: str) -> None:
    """Turn a checkout into a spare. One that `fill` did not make is only removed."""
    if not os.path.exists(index := os.path.join(git_directory(top), _FIRST_INDEX)):
        remove_checkout(repository, top)
        return
    os.makedirs(spares := spares_in(directory := os.path.dirname(top)), exist_ok=True)
    draft = tempfile.mkdtemp(prefix="draft-", dir=spares)
    shutil.copy2(index, os.path.join(draft, "index"))
    with locked(directory):
        os.rename(top, os.path.join(draft, "files"))
        unregister(repository, top)
    os.rename(draft, os.path.join(spares, _READY + os.path.basename(draft)))


def _claim(directory: str) -> str | None:
    """Return a spare that no other checkout can take now, if there is one."""
    with locked(directory):
        ready = next(Path(spares_in(directory)).glob(f"{_READY}*"), None)
        return str(ready.rename(ready.with_name(f"taken-{ready.name}"))) if ready else None


def _move_in(spare: str, top: str) -> None:
    """Move a spare's untouched files and its index into an empty checkout, unless they are of no use to it."""
    files, index = os.path.join(spare, "files"), os.path.join(spare, "index")
    try:
        listed = git_paths(top, "ls-files", "-z", "-v", index=index)
        attributes = git(
            top, "diff-index", "--cached", "--name-only", "HEAD", "--", ":(glob)**/.gitattributes", index=index
        )
        if attributes or not all(line.startswith("H ") for line in listed):  # git would write other files than these
            return
        os.chmod(files, folder_mode := stat.S_IMODE(os.stat(top).st_mode))
        _remove_touched(files, "", {line[2:] for line in listed}, os.stat(index).st_mtime_ns, folder_mode)
    except (FoxflowError, OSError):  # its index was split, say, or it holds what only its owner can remove
        return
    for name in os.listdir(files):
        os.rename(os.path.join(files, name), os.path.join(top, name))
    shutil.copy2(index, os.path.join(git_directory(top), "index"))


def _remove_touched(folder: str, prefix: str, tracked: Collection[str], since: int, folder_mode: int) -> bool:
    """Leave only the tracked files that have not changed in any way since a time. Returns whether any is left.

    `git clean` would not do: it passes over a `.git` or a FIFO in a tracked folder, and a change of permissions.
    """
    is_left = False
    for entry in list(os.scandir(folder)):
        status, path = entry.stat(follow_symlinks=False), prefix + entry.name
        if not stat.S_ISDIR(status.st_mode):
            if path in tracked and status.st_ctime_ns < since:
                is_left = True
            else:
                os.unlink(entry.path)
        elif stat.S_IMODE(status.st_mode) != folder_mode:
            remove_tree(entry.path)
        elif _remove_touched(entry.path, f"{path}/", tracked, since, folder_mode):
            is_left = True
        else:
            os.rmdir(entry.path)
    return is_left
