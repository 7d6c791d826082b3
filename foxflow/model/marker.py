"""`.foxflow/`, which marks a workspace and links to its state.

It holds only links, which `grep -r`, `find` and `git clean` do not follow, and it can always be made again.
"""

import os
from contextlib import suppress

MARKER = ".foxflow"
RECORD = "foxflow-workspace.json"
DATABASE = "flow.db"
LINKED_DIRECTORIES = ("attempts", "runs", "sessions", "worktrees")
LINKED_FILES = (DATABASE, "daemon.log", "keeper.log", "daemon.lock", "start.lock", "sockets")
"""With the locks and `sockets`, a foxflow that knows only the marker starts no second daemon on the database."""


def linked_state(root: str) -> str | None:
    """Return the state directory to which a workspace's marker links."""
    link = os.path.join(root, MARKER, RECORD)
    return os.path.dirname(os.readlink(link)) if os.path.islink(link) else None


def holds_itself(root: str, *names: str) -> bool:
    """Say whether the marker has one of these in itself, and not as a link, as it had in foxflow 0.1."""
    paths = (os.path.join(root, MARKER, name) for name in names)
    return any(os.path.exists(path) and not os.path.islink(path) for path in paths)


def make_marker(marker: str, state: str) -> None:
    """Make a marker, or mend it. What stands in the place of a link is set aside, and never removed."""
    with suppress(FileExistsError):
        os.mkdir(marker, 0o700)
    ignore_in_git(marker)
    for name in (*LINKED_FILES, *LINKED_DIRECTORIES, RECORD):
        link, target = os.path.join(marker, name), os.path.join(state, name)
        if os.path.islink(link) and os.readlink(link) == target:
            continue
        spare = f"{link}.{os.urandom(4).hex()}"
        if os.path.exists(link) and not os.path.islink(link):
            os.rename(link, f"{spare}.old")
        os.symlink(target, spare)
        os.replace(spare, link)


def ignore_in_git(directory: str) -> None:
    if not os.path.exists(path := os.path.join(directory, ".gitignore")):
        with open(path, "w") as file:
            file.write("*\n")
