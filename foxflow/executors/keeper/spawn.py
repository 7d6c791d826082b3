"""Starting one child, on pipes or in a terminal. The caller reaps it, and owns the descriptors that come back."""

import ctypes
import errno
import os
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import pexpect

_PR_SET_CHILD_SUBREAPER = 36
_prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None


def on_pipes(
    argv: Sequence[str], cwd: str, env: Mapping[str, str], stdin: str | None, text: str | None
) -> tuple[int, dict[str, int]]:
    with open(stdin or _pipe_of(text or ""), "rb", buffering=0) as source:
        child = subprocess.Popen(
            argv,
            cwd=cwd,
            env=env,
            stdin=source,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
            preexec_fn=_keep_orphans,
        )
    child.returncode = 0  # or Popen would try to reap it too
    assert child.stdout
    assert child.stderr
    with child.stdout, child.stderr:
        return child.pid, {"stdout": os.dup(child.stdout.fileno()), "stderr": os.dup(child.stderr.fileno())}


def in_terminal(
    argv: Sequence[str], cwd: str, env: Mapping[str, str], stdin: str | None, dimensions: tuple[int, int]
) -> tuple[int, dict[str, int]]:
    def prepare() -> None:
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        os.chdir(cwd)  # pexpect's own `cwd` would let a failure escape into the forked copy of the keeper
        if stdin is not None:
            os.dup2(os.open(stdin, os.O_RDONLY), 0)
        _keep_orphans()

    os.close(os.open(cwd, os.O_DIRECTORY))  # pexpect leaks a terminal for each start that fails after its fork
    program, keeper = _locate(argv[0], cwd, env), os.getpid()
    try:
        child: Any = pexpect.spawn(
            program if argv[1:] else shlex.quote(program),  # without arguments, pexpect splits the command
            list(argv[1:]),
            env=dict(env),
            dimensions=dimensions,
            preexec_fn=prepare,
        )
    finally:
        if os.getpid() != keeper:
            os._exit(127)
    terminal = os.dup(child.child_fd)
    child.ptyproc.terminated, child.ptyproc.delayafterclose = True, 0  # or closing would wait, and kill it
    child.close()
    return child.pid, {"terminal": terminal}


def _pipe_of(text: str) -> int:
    source, sink = os.pipe()
    os.write(sink, text.encode("utf-8", "surrogateescape"))
    os.close(sink)
    return source


def _locate(program: str, cwd: str, env: Mapping[str, str]) -> str:
    path = os.pathsep.join(os.path.join(cwd, directory) for directory in os.get_exec_path(env))
    wanted = os.path.join(cwd, program) if os.sep in program else program
    if found := shutil.which(wanted, path=path):
        return found
    code = errno.EACCES if os.sep in program and os.path.exists(wanted) else errno.ENOENT
    raise OSError(code, os.strerror(code), program)


def _keep_orphans() -> None:
    """Whatever the child starts stays its descendant, even after a double fork."""
    if _prctl:
        _prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
