"""The state of workspaces that are gone. No daemon serves those, so `foxflow gc` does this part itself."""

import os
import shutil
from contextlib import suppress
from typing import TypedDict

from foxflow import keeper, protocol
from foxflow.model.errors import FoxflowError, as_failure
from foxflow.model.marker import RECORD
from foxflow.model.state_directory import State, find_state, states_in
from foxflow.model.workspace import Workspace
from foxflow.sockets.connecting import is_listening


class GoneWorkspace(TypedDict):
    """The state of a workspace that is no longer where it was last used."""

    root: str
    state: str
    removed: bool
    reason: str | None
    """Why it stays."""


def collect_gone(home: str, *, remove: bool, dry_run: bool) -> list[GoneWorkspace]:
    """Return the states in a state home whose workspaces are gone, and remove them if that is asked for."""
    report: list[GoneWorkspace] = []
    for state in states_in(home):
        if _is_gone(state, home):
            reason = _remove(state, dry_run=dry_run) if remove else "`foxflow gc --gone` removes it"
            report.append({"root": state.root, "state": state.path, "removed": reason is None, "reason": reason})
    return report


def _is_gone(state: State, home: str) -> bool:
    root = state.root if state.is_of(state.root) else state.renamed_root()
    with suppress(FoxflowError, OSError):  # what cannot be looked at may well be there
        if root is None:
            with suppress(FileNotFoundError, NotADirectoryError):
                os.listdir(state.root)
            return True
        return find_state(root, home) != state
    return False


def _remove(state: State, *, dry_run: bool) -> str | None:
    """Remove a state, its record last, so that a later `gc` finds what is left. Return why it stays, if it does."""
    if any(is_listening(Workspace.of(state), name) for name in (protocol.SOCKET, keeper.SOCKET)):
        return "its daemon or its keeper is still running"
    try:
        for entry in () if dry_run else sorted(os.scandir(state.path), key=lambda entry: entry.name == RECORD):
            (shutil.rmtree if entry.is_dir(follow_symlinks=False) else os.unlink)(entry.path)
        if not dry_run:
            os.rmdir(state.path)
    except OSError as error:
        return as_failure(error)["message"]
    return None
