"""Taking a checkout away from git and from the disk, whatever it holds."""

import fcntl
import os
import shutil
import stat
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from foxflow.git.command import git
from foxflow.model.errors import FoxflowError

BEING_REMOVED = ".removed-"
"""How the name of a folder begins that holds a checkout which git has forgotten."""


def remove_checkout(repository: str, top: str, env: Mapping[str, str] = os.environ) -> None:
    """Remove a checkout, and git's entry for it. A crash leaves it whole, or else under a name that is hidden."""
    if not os.path.isdir(directory := os.path.dirname(top)):
        return
    with locked(directory):
        aside = tempfile.mkdtemp(prefix=BEING_REMOVED, dir=directory)
        with suppress(FileNotFoundError):
            os.rename(top, os.path.join(aside, "files"))
        unregister(repository, top, env)
    remove_tree(aside)


def unregister(repository: str, top: str, env: Mapping[str, str] = os.environ) -> None:
    """Remove git's entry for a checkout that is gone, with all that git kept for it alone. It needs the lock."""
    with suppress(FoxflowError):  # it has none
        git(repository, "worktree", "remove", "--force", "--force", top, env=env)


def remove_if_empty(directory: str) -> None:
    """Remove a folder of checkouts that has none left."""
    if os.path.isdir(directory):
        with locked(directory), suppress(OSError):
            os.rmdir(directory)


def remove_tree(path: str) -> None:
    """Remove a folder, if it is there. `rm` does that in half the time, and leaves Python's other threads alone."""
    if subprocess.run(["rm", "-rf", "--", path], capture_output=True).returncode:
        os.chmod(path, stat.S_IRWXU)
        for parent, folders, _ in os.walk(path):  # some tools make their folders read-only
            for folder in (os.path.join(parent, name) for name in folders):
                if not os.path.islink(folder):
                    os.chmod(folder, stat.S_IRWXU)
        shutil.rmtree(path)


@contextmanager
def locked(directory: str) -> Iterator[None]:
    """Hold the lock that `directory` shares with its siblings. Git fails, and does not wait, on its own locks."""
    with open(os.path.join(os.path.dirname(directory), "lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
