"""Where a workspace is, and where its state lives.

Paths are plain strings here because importing pathlib would slow every command down.
"""

import os
from collections.abc import Mapping
from typing import Self

from foxflow.model.errors import FoxflowError

STATE_DIRECTORY = ".foxflow"
WAKE_FIFO = "bell"
"""The FIFO in a mailbox that tells the keeper of a push."""


class Workspace:
    """A project's directory, and the paths under its `.foxflow/`."""

    def __init__(self, root: str) -> None:
        self.root = os.path.realpath(root)
        self.state = os.path.join(self.root, STATE_DIRECTORY)
        self.first_root = self.root
        """The root that it had when its state was made. Processes are tagged with it."""

    @classmethod
    def find(cls, given: str | None = None) -> Self:
        """Return `given`, else $FOXFLOW_WORKSPACE, else the nearest directory upward with state, else this one."""
        if named := given or os.environ.get("FOXFLOW_WORKSPACE"):
            if not os.path.isdir(named):
                raise FoxflowError("ENOTFOUND", f"the workspace {named!r} is not a directory")
            return cls(named)
        here = directory = os.getcwd()
        while not os.path.isdir(os.path.join(directory, STATE_DIRECTORY)):
            if directory == (directory := os.path.dirname(directory)):
                return cls(here)
        return cls(directory)

    def is_named_in(self, env: Mapping[str, str]) -> bool:
        """Say whether an attempt's environment is of this workspace."""
        return env.get("FOXFLOW_STATE") == self.state or env.get("FOXFLOW_WORKSPACE") == self.first_root

    def path(self, *parts: str) -> str:
        """Return a path under the state directory."""
        return os.path.join(self.state, *parts)

    def mailbox(self, attempt_id: str) -> str:
        """Return the directory in which a sandboxed attempt leaves its pushes."""
        return self.path("attempts", attempt_id, "mail")

    @property
    def exists(self) -> bool:
        return os.path.isdir(self.state)

    def create(self) -> None:
        """Make the state directory, private and ignored by git, unless it is there."""
        os.makedirs(self.state, mode=0o700, exist_ok=True)
        if not os.path.exists(ignore := self.path(".gitignore")):
            os.chmod(self.state, 0o700)
            with open(ignore, "w") as file:
                file.write("*\n")

    def socket_directory(self) -> str | None:
        """Return the private directory of this workspace's sockets, if one was made and is still ours.

        Its record names the workspace, so that a copy of a workspace never reaches the original's daemon.
        """
        try:
            with open(self.path("sockets"), "rb") as file:
                directory, _, root = os.fsdecode(file.read()).partition("\n")
            status = os.lstat(directory)
        except (FileNotFoundError, NotADirectoryError):
            return None
        private = status.st_uid == os.getuid() and not status.st_mode & 0o077
        return directory if private and root == self.root else None

    def make_socket_directory(self) -> str:
        """Return the directory of sockets, made if need be. Only the holder of the workspace's lock calls this."""
        import tempfile

        if (directory := self.socket_directory()) is None:
            short = len(os.fsencode(tempfile.gettempdir())) < 64  # a socket's path holds about 100 bytes
            directory = tempfile.mkdtemp(prefix="foxflow-", dir=None if short else "/tmp")
            with open(self.path("sockets"), "wb") as file:
                file.write(os.fsencode(f"{directory}\n{self.root}"))
        return directory
