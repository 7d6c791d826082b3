"""The private directory of a workspace's sockets. It is a temporary one, since a socket's path has to be short."""

import os
from contextlib import suppress

from foxflow.model.workspace import Workspace

_LONGEST_PARENT = 64


def socket_directory(workspace: Workspace) -> str | None:
    """Return the directory, if one was made and is still ours."""
    directory = _recorded(workspace)
    try:
        status = os.lstat(directory)
    except (FileNotFoundError, NotADirectoryError):
        return None
    return directory if status.st_uid == os.getuid() and not status.st_mode & 0o077 else None


def make_socket_directory(workspace: Workspace) -> str:
    """Return the directory, made if need be. One that has vanished is made where it was, if that can be done."""
    import tempfile

    with suppress(OSError):  # it is there, or the place is no longer to be had
        os.makedirs(_recorded(workspace), 0o700)
    if (directory := socket_directory(workspace)) is None:
        is_short = len(os.fsencode(tempfile.gettempdir())) < _LONGEST_PARENT
        directory = tempfile.mkdtemp(prefix="foxflow-", dir=None if is_short else "/tmp")
        with open(workspace.path("sockets"), "wb") as file:
            file.write(os.fsencode(f"{directory}\n{workspace.root}"))
    return directory


def _recorded(workspace: Workspace) -> str:
    """Return the path that was last used, or "". A state that is in its marker may be a copy of another's."""
    if not workspace.has_state:
        return ""
    try:
        with open(workspace.path("sockets"), "rb") as file:
            directory, _, root = os.fsdecode(file.read()).partition("\n")
    except (FileNotFoundError, NotADirectoryError):
        return ""
    return "" if workspace.record.is_in_marker and root != workspace.root else directory
