"""Choosing a worktree's branch, and finding out what has become of one. Nothing here changes anything."""

from collections.abc import Mapping
from typing import NamedTuple

from foxflow.git.command import git
from foxflow.model.errors import FoxflowError

RUN_TRAILER = "Foxflow-Run"


class Branch(NamedTuple):
    """Where a branch stands."""

    commit: str
    checkout: str
    """The root of the checkout that is on it, or ""."""


def find_branch(repository: str, name: str, env: Mapping[str, str]) -> Branch | None:
    ref = f"refs/heads/{name}"
    listed = git(repository, "for-each-ref", "--format=%(refname)%00%(objectname)%00%(worktreepath)%00", ref, env=env)
    found, commit, checkout, *_ = [*listed.split("\0"), "", ""]
    return Branch(commit, checkout) if found == ref else None


def free_branch(repository: str, name: str, suffix: str | None, top: str, env: Mapping[str, str]) -> str:
    """Return the name for a new branch of the checkout `top`. One that is taken gets `suffix`, or else is an error."""
    name = git(repository, "check-ref-format", "--branch", name, env=env)
    for candidate in (name, *([name + suffix] if suffix else [])):
        if (branch := find_branch(repository, candidate, env)) is None or branch.checkout == top:
            return candidate
    raise FoxflowError("EEXEC", f"git: a branch named '{name}' already exists")


def runs_that_committed(repository: str, since: str, until: str, env: Mapping[str, str]) -> set[str]:
    """Return the runs that made commits on top of `since`. Those that a rebase brought in are not."""
    trailers = f"--format=%(trailers:key={RUN_TRAILER},valueonly)"
    return set(
        git(repository, "log", "--first-parent", "--ancestry-path", trailers, f"{since}..{until}", env=env).split()
    )
