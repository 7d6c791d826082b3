"""Running git."""

import os
import re
import subprocess
from collections.abc import Mapping
from contextlib import suppress

from foxflow.model.errors import FoxflowError

CHECKOUT_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX")
"""What points git at a checkout. Git sets these for its hooks, from which foxflow may well be started."""
_CAUSE = re.compile(r"^(?:fatal|error): (.*)", re.MULTILINE)
"""The line that says what went wrong. Lines of advice often follow it."""
_UNATTENDED = {"core.hooksPath": "/dev/null", "commit.gpgSign": "false"}
_IDENTITY = {"user.name": "foxflow", "user.email": "foxflow@localhost"}


def git(directory: str, *arguments: str, env: Mapping[str, str] = os.environ) -> str:
    """Run git in a directory, and return what it prints. Raises EEXEC with git's own message."""
    own = {name: value for name, value in env.items() if name not in CHECKOUT_VARIABLES}
    try:
        done = subprocess.run(
            ["git", "-C", directory, *arguments], env=own, stdin=subprocess.DEVNULL, capture_output=True
        )
    except FileNotFoundError:
        raise FoxflowError("ENOTFOUND", "git is not installed, or is not on PATH") from None
    if done.returncode:
        stderr = done.stderr.decode("utf-8", "replace").strip()
        message = cause[1] if (cause := _CAUSE.search(stderr)) else stderr.rpartition("\n")[2]
        raise FoxflowError("EEXEC", f"git: {message or f'exited with status {done.returncode}'}")
    return os.fsdecode(done.stdout).removesuffix("\n")


def commit_of(directory: str, revision: str, env: Mapping[str, str] = os.environ) -> str:
    """Return the id of the commit that a revision names."""
    return git(directory, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}", env=env)


def unattended_options(directory: str) -> list[str]:
    """Return the options for a commit that asks nothing, runs no hook, and has an author."""
    settings = _UNATTENDED | _IDENTITY
    with suppress(FoxflowError):
        git(directory, "-c", "user.useConfigOnly=true", "var", "GIT_COMMITTER_IDENT")
        settings = _UNATTENDED
    return [word for key, value in settings.items() for word in ("-c", f"{key}={value}")]
