"""Running git."""

import os
import re
import subprocess
from collections.abc import Mapping
from contextlib import suppress

from foxflow.model.errors import FoxflowError

CHECKOUT_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX")
"""Git sets these for its hooks, from which a flow may well be started."""
_CAUSE = re.compile(r"^(?:fatal|error): (.*)", re.MULTILINE)
"""Lines of advice often follow it."""
_UNATTENDED = {"core.hooksPath": "/dev/null", "commit.gpgSign": "false"}
_IDENTITY = {"user.name": "foxflow", "user.email": "foxflow@localhost"}


def git(directory: str, *arguments: str, env: Mapping[str, str] = os.environ) -> str:
    """What it prints. Raises EEXEC with git's own words."""
    own = {name: value for name, value in env.items() if name not in CHECKOUT_VARIABLES}
    try:
        done = subprocess.run(
            ["git", "-C", directory, *arguments], env=own, stdin=subprocess.DEVNULL, capture_output=True
        )
    except FileNotFoundError:
        raise FoxflowError("ENOTFOUND", "git is not installed, or is not on PATH") from None
    if done.returncode:
        said = done.stderr.decode("utf-8", "replace").strip()
        words = cause[1] if (cause := _CAUSE.search(said)) else said.rpartition("\n")[2]
        raise FoxflowError("EEXEC", f"git: {words or f'exited with status {done.returncode}'}")
    return os.fsdecode(done.stdout).removesuffix("\n")


def commit_of(directory: str, revision: str, env: Mapping[str, str] = os.environ) -> str:
    return git(directory, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}", env=env)


def unattended(directory: str) -> list[str]:
    """The options for a commit that asks nothing, runs no hook, and has an author."""
    settings = _UNATTENDED | _IDENTITY
    with suppress(FoxflowError):
        git(directory, "-c", "user.useConfigOnly=true", "var", "GIT_COMMITTER_IDENT")
        settings = _UNATTENDED
    return [word for key, value in settings.items() for word in ("-c", f"{key}={value}")]
