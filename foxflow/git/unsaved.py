"""Finding what would be lost with a checkout, beyond its commits."""

import os
from collections.abc import Mapping

from foxflow.git.command import git, git_paths
from foxflow.git.index import GITLINK

_STATUS = ("--no-optional-locks", "status", "--porcelain", "--untracked-files=normal", "--ignore-submodules=dirty")


def differs_from_head(top: str, env: Mapping[str, str]) -> bool:
    """Say whether a checkout has changed or new files, outside its submodules."""
    return bool(git(top, *_STATUS, env=env))


def work_in_submodules(top: str, env: Mapping[str, str]) -> str | None:
    """Say which repository inside a checkout has work that would be lost with it, if any does."""
    entries = git_paths(top, "ls-files", "-z", "--stage", env=env)
    for name in (entry.partition("\t")[2] for entry in entries if entry.startswith(GITLINK)):
        if not os.path.lexists(os.path.join(path := os.path.join(top, name), ".git")):
            continue
        if differs_from_head(path, env):
            return f"its submodule {name} has uncommitted work"
        fetched = ("--remotes", "--tags", "FETCH_HEAD")
        if git(path, "rev-list", "--max-count=1", "--ignore-missing", "--all", "--not", *fetched, "--", env=env):
            return f"its submodule {name} has commits that are on no remote"
        if work := work_in_submodules(path, env):
            return work
    return None
