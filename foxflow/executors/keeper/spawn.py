"""Starting one child, on pipes or in a terminal. The caller reaps it, and owns the descriptors that come back."""

import errno
import os
import shlex
import shutil
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any

import pexpect


def on_pipes(
    argv: Sequence[str], cwd: str, env: Mapping[str, str], stdin: str | None, text: str | None
) -> tuple[int, dict[str, int]]:
    (stdout, out), (stderr, err) = os.pipe(), os.pipe()
    with ExitStack() as theirs, ExitStack() as on_failure:
        for descriptor in (out, err):
            theirs.callback(os.close, descriptor)
        for descriptor in (stdout, stderr):
            on_failure.callback(os.close, descriptor)
        theirs.callback(os.close, source := os.open(stdin, os.O_RDONLY) if stdin else _pipe_of(text or ""))
        child = subprocess.Popen(argv, cwd=cwd, env=env, stdin=source, stdout=out, stderr=err, start_new_session=True)
        on_failure.pop_all()
    child.returncode = 0  # or Popen would try to reap it too
    return child.pid, {"stdout": stdout, "stderr": stderr}


def in_terminal(
    argv: Sequence[str], cwd: str, env: Mapping[str, str], stdin: str | None, dimensions: tuple[int, int]
) -> tuple[int, dict[str, int]]:
    def prepare() -> None:
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        os.chdir(cwd)  # pexpect's own `cwd` would let a failure escape into the forked copy of the keeper
        if stdin is not None:
            os.dup2(os.open(stdin, os.O_RDONLY), 0)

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
