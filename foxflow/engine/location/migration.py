"""Moving a state out of `.foxflow/`, where foxflow 0.1 kept it.

The record is written first, and then the whole directory moves in one rename. So after a crash the state is in one
place or the other, whole, and is found by its record even if there is no marker yet.
"""

import errno
import os
import shutil
import stat
from contextlib import suppress

import psutil

from foxflow.model.errors import FoxflowError
from foxflow.model.marker import make_marker
from foxflow.model.state_directory import adding_to, fill_state, new_state_path
from foxflow.model.workspace import Workspace
from foxflow.sockets.directory import socket_directory


def move_out_of_marker(workspace: Workspace) -> None:
    """Move the state to the state home, and leave a marker by which running processes find their files."""
    marker, source = workspace.marker, os.path.realpath(workspace.marker)
    if os.path.ismount(source):
        raise FoxflowError("EIO", "it is a mount point, which may be all that outlasts this container")
    target, next_marker = new_state_path(workspace.root, workspace.home), f"{marker}.new"
    if socket_directory(workspace) is None:  # in a copy, the record is of the original's daemon
        with suppress(FileNotFoundError):
            os.unlink(workspace.path("sockets"))
    fill_state(source)
    workspace.record.at(workspace.root).write()
    try:
        make_marker(next_marker, target)
        with adding_to(workspace.home):
            left = _move(source, target, workspace)
        if os.path.islink(marker):
            os.unlink(marker)
        os.rename(next_marker, marker)
    finally:
        shutil.rmtree(next_marker, ignore_errors=True)
    if left:
        shutil.rmtree(left)


def _move(source: str, target: str, workspace: Workspace) -> str | None:
    """Move a directory. To another disk it is copied; return where the original has then been set aside."""
    try:
        os.rename(source, target)
        return None
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
    if _is_in_use(workspace):
        raise FoxflowError("ESTATE", f"{workspace.home} is on another disk, and processes are at work")
    draft = os.path.join(workspace.home, ".copy")
    shutil.rmtree(draft, ignore_errors=True)  # a crash has left it
    try:
        shutil.copytree(source, draft, symlinks=True, copy_function=_copy_file)
    except OSError:
        shutil.rmtree(draft, ignore_errors=True)
        raise
    os.sync()
    os.rename(draft, target)
    os.rename(source, left := f"{source}.{os.urandom(4).hex()}.old")
    return left


def _copy_file(source: str, target: str) -> None:
    if stat.S_ISREG(os.lstat(source).st_mode):  # a FIFO or a socket holds nothing
        shutil.copy2(source, target)


def _is_in_use(workspace: Workspace) -> bool:
    """Say whether an attempt is running, or anyone is in a worktree. They would go on writing to the originals."""
    inside = os.path.realpath(workspace.marker) + os.sep
    for process in psutil.process_iter(["cwd", "environ"]):
        env = process.info["environ"] or {}
        if (process.info["cwd"] or "").startswith(inside) or ("FOXFLOW_ATTEMPT" in env and workspace.is_named_in(env)):
            return True
    return False
