"""Connecting to a workspace's sockets.

Whoever listens on a socket also reads a FIFO in the state directory. Opening that tells whether the listener lives, and
writing to it has the socket made again.
"""

import errno
import os
import socket
import time
from contextlib import suppress

from foxflow.model.errors import FoxflowError
from foxflow.model.workspace import Workspace
from foxflow.sockets.directory import socket_directory

_TRIES, _PAUSE = 500, 0.02


class UnreachableError(FoxflowError):
    """A process is listening, but not where this one can reach it."""


def connect(workspace: Workspace, name: str) -> socket.socket | None:
    """Connect to one of the workspace's sockets, even one that has been removed. Return None if nothing listens."""
    for _ in range(_TRIES):
        if connection := connect_once(workspace, name):
            return connection
        if not is_listening(workspace, name):
            return None
        time.sleep(_PAUSE)
    raise UnreachableError(
        "EIO",
        f"the {name.removesuffix('.sock')} of {workspace.root} is running, but its socket cannot be reached: it is "
        "suspended, or has another temporary directory than this command, as in a container or a sandbox",
    )


def connect_once(workspace: Workspace, name: str) -> socket.socket | None:
    """Connect to a socket as it stands. Return None if it is missing, or nothing listens on it."""
    if (directory := socket_directory(workspace)) is None:
        return None
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.connect(os.path.join(directory, name))
    except OSError as error:
        connection.close()
        if isinstance(error, FileNotFoundError | ConnectionError):
            return None
        raise
    return connection


def fifo_of(workspace: Workspace, name: str) -> str:
    return workspace.path(f"{name.removesuffix('.sock')}.fifo")


def is_listening(workspace: Workspace, name: str) -> bool:
    """Say whether a socket has a listener, which is thereby asked to make it again if it is gone."""
    if not workspace.has_state:
        return False
    try:
        fifo = os.open(fifo_of(workspace, name), os.O_WRONLY | os.O_NONBLOCK)
    except OSError as error:
        if error.errno in (errno.ENXIO, errno.ENOENT):
            return False
        raise
    with suppress(BlockingIOError, BrokenPipeError):  # it has been asked enough, or has just left
        os.write(fifo, b"!")
    os.close(fifo)
    return True
