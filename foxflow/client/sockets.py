"""Connecting to a workspace's sockets."""

import os
import socket

from foxflow.model.workspace import Workspace


def connect(workspace: Workspace, name: str) -> socket.socket | None:
    """Connect to one of the workspace's sockets. Return None if nothing is listening."""
    if (directory := workspace.socket_directory()) is None:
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
