"""`sandbox: true`: commands under bubblewrap, with no network, no secrets, and only their own directory to write in."""

import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import foxflow
from foxflow.fox.job import Job
from foxflow.fox.programs import run_program
from foxflow.model.errors import FoxflowError
from foxflow.model.secrets import is_secret_name

_ISOLATION = ("--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--new-session")
_SYSTEM = ("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc")
_WITH_SOCKETS = ("/run", "/tmp")
"""A read-only socket can still be connected to, and whoever listens on it is outside the sandbox."""
_PATIENCE = 30


def confined(argv: Sequence[str], job: Job) -> Sequence[str]:
    if not job.assignment.sandbox:
        return argv
    bubblewrap = ["bwrap", *_ISOLATION, *_SYSTEM, *_mounts(job), "--chdir", str(job.cwd), "--"]
    return ["/usr/bin/env", *_variables(job), *bubblewrap, *argv]


async def ensure_available(job: Job) -> None:
    if shutil.which("bwrap") is None:
        raise FoxflowError("ENOTFOUND", "`sandbox` needs Linux and `bwrap` on PATH; install the package `bubblewrap`")
    trial = await run_program(confined(["true"], job), job.cwd, _PATIENCE)
    if trial.exit_code:
        raise FoxflowError("EPOLICY", f"`sandbox` does not work on this machine: {trial.stderr.strip()}")


def _mounts(job: Job) -> Iterator[str]:
    """Each one covers those before it."""
    workspace = job.workspace
    for hidden in _WITH_SOCKETS:
        yield from ("--tmpfs", hidden)
    skills = (str(skill.path) for skill in job.skills.values() if skill.path)
    for needed in (sys.base_prefix, sys.prefix, *foxflow.__path__, *skills, workspace.root):
        yield from _bind("--ro-bind", needed)
    yield from _bind("--ro-bind" if job.assignment.permissions == "read" else "--bind", job.cwd)
    # These hold programs that run outside. A worktree is itself inside the state directory.
    yield from _bind("--ro-bind-try", job.cwd / ".git")
    if not job.cwd.is_relative_to(workspace.state):
        yield from _bind("--ro-bind-try", workspace.state)
    if sockets := workspace.socket_directory():
        yield from ("--tmpfs", sockets)
    if job.assignment.mailbox:
        yield from _bind("--bind-try", job.assignment.mailbox)


def _bind(how: str, path: str | Path) -> tuple[str, ...]:
    return how, str(path), str(path)


def _variables(job: Job) -> Iterator[str]:
    """For `env`. With bubblewrap's `--unsetenv`, they could still be read in /proc/1/environ."""
    for name in os.environ:
        if is_secret_name(name) or name in job.assignment.secrets:
            yield from ("-u", name)
    yield "TMPDIR=/tmp"
