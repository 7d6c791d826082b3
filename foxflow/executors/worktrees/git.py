"""Running git."""

import os
import re
import subprocess
from collections.abc import Mapping

from foxflow.model.errors import FoxflowError

OF_ANOTHER_CHECKOUT = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX")
"""Git sets these for its hooks, from which a flow may well be started."""
_CAUSE = re.compile(r"^(?:fatal|error): (.*)", re.MULTILINE)
"""Lines of advice often follow it."""


def git(directory: str, *arguments: str, env: Mapping[str, str] = os.environ) -> str:
    """What it prints. Raises EEXEC with git's own words."""
    own = {name: value for name, value in env.items() if name not in OF_ANOTHER_CHECKOUT}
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
