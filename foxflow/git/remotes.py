"""Moving commits between machines, by way of a remote. Each operation is safe to repeat."""

import time
from contextlib import suppress

from foxflow.git.command import commit_of, git, unattended
from foxflow.model.errors import FoxflowError

_PAUSES = (1, 5)


def push(*, repository: str, remote: str, commit: str, ref: str) -> None:
    _patiently(repository, "push", "--quiet", "--no-follow-tags", remote, f"+{commit}:{ref}")


def fetch(*, repository: str, remote: str, commit: str) -> None:
    """It moves no ref, so any number can run at once."""
    with suppress(FoxflowError):
        git(repository, "rev-list", "--quiet", "--objects", commit, "--not", "--all")
        return
    _patiently(repository, "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", remote, commit)


def forget(*, repository: str, remote: str, refs: list[str]) -> None:
    git(repository, "push", "--quiet", "--no-verify", "--no-follow-tags", remote, *(f":{ref}" for ref in refs))


def merge(*, top: str, commit: str, message: str) -> None:
    """A fast-forward, unless another node has worked in the same worktree meanwhile."""
    try:
        git(top, *unattended(top), "merge", "--quiet", "--ff", "--message", message, commit_of(top, commit))
    except FoxflowError:
        if not (conflicts := git(top, "diff", "--name-only", "--diff-filter=U")):
            raise
        git(top, "merge", "--abort")
        raise FoxflowError("EEXEC", f"another node changed {', '.join(conflicts.splitlines())} meanwhile") from None


def _patiently(repository: str, *arguments: str) -> None:
    """Git does not tell a passing fault from a lasting one, and to give up may cost an attempt's work."""
    for pause in _PAUSES:
        with suppress(FoxflowError):
            git(repository, *arguments)
            return
        time.sleep(pause)
    git(repository, *arguments)
