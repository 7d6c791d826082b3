"""The state directories of this user's workspaces: where they are, and whose each is."""

import fcntl
import json
import operator
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple, Self

from foxflow.model.directories import Identity, disk_of, has_identity, identity_of, is_same_directory
from foxflow.model.errors import FoxflowError
from foxflow.model.marker import (
    DATABASE,
    LINKED_DIRECTORIES,
    LINKED_FILES,
    MARKER,
    RECORD,
    holds_itself,
    ignore_in_git,
    linked_state,
)

_LONGEST_NAME = 40


class State(NamedTuple):
    """A state directory, with its record of the workspace that it belongs to."""

    path: str
    root: str
    former_roots: tuple[str, ...] = ()
    identity: Identity = (0, 0)
    """That of the root."""
    worktrees_know: tuple[str, str] | None = None
    """The `path` and the `root` with which its worktrees are linked. None if the marker has held the state so far."""

    @classmethod
    def read(cls, path: str) -> Self | None:
        """Return the state at a path, or None if that is no state directory."""
        try:
            with open(os.path.join(path, RECORD), "rb") as file:
                record = json.load(file)
            (inode, birth), known = record["identity"], record["worktrees_know"]
            root, *former_roots = map(os.fspath, (record["root"], *record["former_roots"]))
            if known is not None:
                known_path, known_root = map(os.fspath, known)
                known = known_path, known_root
            return cls(path, root, (*former_roots,), (operator.index(inode), operator.index(birth)), known)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (ValueError, KeyError, TypeError):
            raise FoxflowError("EIO", f"{os.path.join(path, RECORD)} is damaged; restore it from a backup") from None

    def write(self) -> None:
        record = {key: value for key, value in self._asdict().items() if key != "path"}
        with open(draft := os.path.join(self.path, f"{RECORD}.{os.urandom(4).hex()}"), "w") as file:
            json.dump(record, file)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, os.path.join(self.path, RECORD))

    @property
    def is_in_marker(self) -> bool:
        """Whether it is the marker itself, where foxflow 0.1 kept it."""
        return self.path == os.path.join(self.root, MARKER)

    def at(self, root: str) -> Self:
        """Return it as the state of the workspace that is now at `root`."""
        former = self.former_roots if self.root in (root, *self.former_roots) else (*self.former_roots, self.root)
        return self._replace(root=root, former_roots=former, identity=identity_of(root))

    def is_of(self, root: str) -> bool:
        """Say whether it belongs to the directory at `root`, which may have been renamed, and not to its original."""
        is_linked = os.path.basename(linked_state(root) or "") == os.path.basename(self.path)
        if is_same_directory(root, self.root):
            return is_linked or has_identity(root, self.identity)
        if not is_linked:
            return bool(self.identity[1]) and has_identity(root, self.identity) and not self.is_of(self.root)
        if has_identity(root, self.identity):
            return not self.is_of(self.root)
        # A move to another disk looks like a copy, but for the original being nowhere.
        return disk_of(root) != disk_of(self.root) and self.has_lost_root(beside=root)

    def has_lost_root(self, beside: str) -> bool:
        """Say whether its root is neither where it was, nor among the neighbors of that or of one more directory."""
        return not (self.is_of(self.root) or self.renamed_root(beside))

    def original(self) -> Self:
        """Return the state of which it is a backup, if that is still there, or else itself."""
        return (self.worktrees_know and self.read(self.worktrees_know[0])) or self

    def renamed_root(self, beside: str = "") -> str | None:
        """Look for its root among the neighbors of where that was, and those of one more directory."""
        for parent in {os.path.dirname(self.root), os.path.dirname(beside)}:
            with suppress(OSError):  # it is gone too
                for name in os.listdir(parent):
                    if has_identity(path := os.path.join(parent, name), self.identity):
                        return path
        return None


def state_home() -> str:
    """Return the directory that holds the state directories."""
    if chosen := os.path.expanduser(os.environ.get("FOXFLOW_STATE_HOME", "")):
        if not os.path.isabs(chosen):
            raise FoxflowError("EARG", f"FOXFLOW_STATE_HOME should be an absolute path, and is {chosen!r}")
        return os.path.realpath(chosen)
    base = os.environ.get("XDG_STATE_HOME", "")
    base = base if os.path.isabs(base) else os.path.expanduser("~/.local/state")
    return os.path.realpath(os.path.join(base, "foxflow"))


def states_in(home: str) -> list[State]:
    """Return the states in a state home, the latest written first. One that cannot be read is nobody's."""
    found = []
    for name in os.listdir(home) if os.access(home, os.R_OK) and os.path.isdir(home) else ():
        with suppress(FoxflowError, OSError):
            if not name.startswith(".") and (state := State.read(os.path.join(home, name))):
                found.append((os.path.getmtime(os.path.join(state.path, RECORD)), state))
    return [state for _, state in sorted(found, key=lambda each: -each[0])]


def find_state(root: str, home: str) -> State | None:
    """Return a workspace's state, or None if it has none yet, as a copy has not. Raises if that has been lost."""
    marker, linked = os.path.join(root, MARKER), linked_state(root)
    marked = State.read(linked) if linked else None
    if marked and marked.is_of(root):
        return marked
    # A copy that has followed the links holds a record with `worktrees_know`.
    may_hold_state = not (linked or ((own := State.read(marker)) and own.worktrees_know))
    if may_hold_state and holds_itself(root, DATABASE):
        return State(marker, root)
    if known := next((state for state in states_in(home) if state.is_of(root)), None):
        return known
    if linked and not marked:
        raise FoxflowError(
            "EIO",
            f"the state of {root} should be in {linked}, and is not. Put it back, or set FOXFLOW_STATE_HOME to the "
            f"directory that holds it now. To start with no flows or runs, remove {marker}",
        )
    if marked and marked.has_lost_root(beside=root):
        raise FoxflowError(
            "ESTATE",
            f"{root} is a copy of {marked.root}, which has been moved or deleted. To start with no flows or runs, "
            f"remove {marker}. To take over the original's, put the copy in its place, and run `foxflow daemon start`",
        )
    return State(marker, root) if may_hold_state and holds_itself(root, *LINKED_DIRECTORIES) else None


@contextmanager
def adding_to(home: str) -> Iterator[None]:
    """Make the state home, and hold its lock."""
    try:
        os.makedirs(home, 0o700, exist_ok=True)
        lock = os.open(os.path.join(home, ".lock"), os.O_WRONLY | os.O_CREAT, 0o600)
    except OSError as error:
        remedy = "set FOXFLOW_STATE_HOME to a directory that lasts, and that you can write"
        raise FoxflowError("EIO", f"cannot keep the state in {home}: {error.strerror}; {remedy}") from None
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
    finally:
        os.close(lock)


def new_state_path(root: str, home: str) -> str:
    name = re.sub(r"[^A-Za-z0-9_]+", "-", os.path.basename(root))[:_LONGEST_NAME].strip("-")
    return os.path.join(home, f"{name or 'workspace'}-{os.urandom(4).hex()}")


def make_state(root: str, home: str) -> State:
    os.mkdir(path := new_state_path(root, home), 0o700)
    fill_state(path)
    (state := State(path, root, (), identity_of(root), (path, root))).write()
    return state


def fill_state(path: str) -> None:
    """Make all that the marker links to, since a dangling link upsets programs that copy or search a project."""
    ignore_in_git(path)
    for name in LINKED_DIRECTORIES:
        os.makedirs(os.path.join(path, name), exist_ok=True)
    for name in LINKED_FILES:
        os.close(os.open(os.path.join(path, name), os.O_WRONLY | os.O_CREAT, 0o600))
