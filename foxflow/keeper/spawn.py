"""Starting one child, on pipes or in a terminal. The caller reaps it, and owns the descriptors that come back."""

import errno
import os
import shlex
import shutil
import signal
import subprocess
import traceback
from collections.abc import Mapping, Sequence
from typing import Any

import pexpect


def on_pipes(
    argv: Sequence[str], cwd: str, env: Mapping[str, str], stdin: str | None, text: str | None
) -> tuple[int, dict[str, int]]:
    """Start a process on pipes, and return its pid and the descriptors of its `stdout` and `stderr`.

    No descriptor of the keeper's survives an `exec`, so there are none for `Popen` to look for and close.
    """
    theirs = [os.open(stdin, os.O_RDONLY) if stdin else _pipe_of(text or "")]
    ours: dict[str, int] = {}
    try:
        for stream in ("stdout", "stderr"):
            ours[stream], sink = os.pipe()
            theirs.append(sink)
        source, out, err = theirs
        child = subprocess.Popen(
            argv, cwd=cwd, env=env, stdin=source, stdout=out, stderr=err, start_new_session=True, close_fds=False
        )
    except Exception:
        for descriptor in ours.values():
            os.close(descriptor)
        raise
    finally:
        for descriptor in theirs:
            os.close(descriptor)
    child.returncode = 0  # or Popen would try to reap it too
    return child.pid, ours


def in_terminal(
    argv: Sequence[str], cwd: str, env: Mapping[str, str], stdin: str | None, dimensions: tuple[int, int]
) -> tuple[int, dict[str, int]]:
    """Start a process in a new terminal, and return its pid and the descriptor of that `terminal`."""

    def prepare() -> None:
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        os.chdir(cwd)  # pexpect's own `cwd` would let a failure escape into the forked copy of the keeper
        if stdin is not None:
            os.dup2(os.open(stdin, os.O_RDONLY), 0)

    os.close(os.open(cwd, os.O_DIRECTORY))  # a failure after the fork is slow, and names no file
    program, keeper = _locate(argv[0], cwd, env), os.getpid()
    try:
        child: Any = pexpect.spawn(
            program if argv[1:] else shlex.quote(program),  # without arguments, pexpect splits the command
            list(argv[1:]),
            env=dict(env),
            dimensions=dimensions,
            preexec_fn=prepare,
        )
    except Exception as error:
        traceback.clear_frames(error.__traceback__)  # pexpect's frames hold the terminal open for the next child
        raise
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
