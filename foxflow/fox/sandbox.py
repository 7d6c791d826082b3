"""`sandbox: true`: commands under bubblewrap, with no network, no secrets, and only their own directory to write in."""

import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import foxflow
from foxflow.fox.context import AgentContext
from foxflow.fox.programs import run_program
from foxflow.model.errors import FoxflowError
from foxflow.model.secrets import is_secret_name
from foxflow.sockets.directory import socket_directory

_ISOLATION = ("--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--new-session")
_SYSTEM = ("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc")
_WITH_SOCKETS = ("/run", "/tmp")
"""A read-only socket can still be connected to, and whoever listens on it is outside the sandbox."""
_TRIAL_SECONDS = 30


def sandboxed(argv: Sequence[str], context: AgentContext) -> Sequence[str]:
    """Return the command wrapped in bubblewrap, if the assignment asks for a sandbox."""
    if not context.assignment.sandbox:
        return argv
    bubblewrap = ["bwrap", *_ISOLATION, *_SYSTEM, *_mounts(context), "--chdir", str(context.cwd), "--"]
    return ["/usr/bin/env", *_variables(context), *bubblewrap, *argv]


async def ensure_available(context: AgentContext) -> None:
    """Raise unless the sandbox works on this machine."""
    if shutil.which("bwrap") is None:
        raise FoxflowError("ENOTFOUND", "`sandbox` needs Linux and `bwrap` on PATH; install the package `bubblewrap`")
    trial = await run_program(sandboxed(["true"], context), context.cwd, _TRIAL_SECONDS)
    if trial.exit_code:
        raise FoxflowError("EPOLICY", f"`sandbox` does not work on this machine: {trial.stderr.strip()}")


def _mounts(context: AgentContext) -> Iterator[str]:
    """Yield bubblewrap's mount options. Each mount covers those before it."""
    workspace = context.workspace
    for hidden in _WITH_SOCKETS:
        yield from ("--tmpfs", hidden)
    skills = (str(skill.path) for skill in context.skills.values() if skill.path)
    for needed in (sys.base_prefix, sys.prefix, *foxflow.__path__, *skills, workspace.root, workspace.state):
        yield from _bind("--ro-bind", needed)
    yield from _bind("--ro-bind" if context.assignment.permissions == "read" else "--bind", context.cwd)
    # These hold programs that run outside. A worktree is itself inside the state directory.
    for protected in (context.cwd / ".git", workspace.marker, workspace.state):
        if not context.cwd.is_relative_to(protected):
            yield from _bind("--ro-bind-try", protected)
    if sockets := socket_directory(workspace):
        yield from ("--tmpfs", sockets)
    if context.assignment.mailbox:
        yield from _bind("--bind-try", context.assignment.mailbox)


def _bind(how: str, path: str | Path) -> tuple[str, ...]:
    return how, str(path), str(path)


def _variables(context: AgentContext) -> Iterator[str]:
    """Yield the arguments by which `env` removes secrets.

    With bubblewrap's `--unsetenv`, they could still be read in /proc/1/environ.
    """
    for name in os.environ:
        if is_secret_name(name) or name in context.assignment.secrets:
            yield from ("-u", name)
    yield "TMPDIR=/tmp"
