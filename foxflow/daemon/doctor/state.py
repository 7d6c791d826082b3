"""The checks of `.foxflow/` and its daemon."""

import os
import shlex
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from foxflow import __version__
from foxflow.client.blocking import RpcClient
from foxflow.daemon.doctor.finding import Finding
from foxflow.engine.store.migrations import MIGRATIONS
from foxflow.model.errors import FoxflowError, as_failure
from foxflow.model.workspace import Workspace

_PATIENCE = 10
_MIB = 2**20
_LITTLE_DISK, _NO_DISK = 1024 * _MIB, 16 * _MIB


def findings(workspace: Workspace) -> Iterator[Finding]:
    for check in (_directory, _database, _daemon, _disk):
        try:
            yield from check(workspace)
        except (FoxflowError, OSError) as error:
            remedy = f"Check that {workspace.state} and all that it holds are yours."
            yield Finding("fault", check.__name__.lstrip("_"), as_failure(error)["message"], remedy)


def _directory(workspace: Workspace) -> Iterator[Finding]:
    state, quoted = workspace.state, shlex.quote(workspace.state)
    if not workspace.exists:
        if os.path.lexists(state):
            yield Finding("fault", "directory", f"{state} is not a directory", "Move it away.")
        elif not os.access(workspace.root, os.W_OK | os.X_OK):
            remedy = "Make the workspace writable, or choose another with `--workspace`."
            yield Finding("fault", "directory", f"{state} cannot be created", remedy)
        return
    status = os.stat(state)
    if status.st_uid != os.getuid():
        remedy = f"Run foxflow as that user, or take it over: `chown -R {os.getuid()} {quoted}`."
        yield Finding("fault", "directory", f"{state} belongs to another user", remedy)
    elif not os.access(state, os.R_OK | os.W_OK | os.X_OK):
        yield Finding("fault", "directory", f"{state} is not writable", f"Run `chmod 700 {quoted}`.")
    elif status.st_mode & 0o077:
        message = f"{state}, which holds prompts and results, is open to other users"
        yield Finding("fault", "directory", message, f"Run `chmod 700 {quoted}`.")


def _database(workspace: Workspace) -> Iterator[Finding]:
    if not (path := Path(workspace.path("flow.db"))).exists():
        return
    if not os.access(path, os.R_OK | os.W_OK):
        yield Finding("fault", "database", f"{path} is not writable", f"Run `chmod 600 {shlex.quote(str(path))}`.")
        return
    # Even a reader creates a missing write-ahead log, unless it is told that nothing changes.
    mode = "mode=ro" if os.path.exists(f"{path}-wal") else "immutable=1"
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True)) as database:
            [(version,)] = database.execute("PRAGMA user_version")
            verdict = database.execute("PRAGMA quick_check(1)").fetchone()[0]
    except sqlite3.Error as error:
        version, verdict = 0, str(error)
    if version > len(MIGRATIONS):
        yield Finding("fault", "database", f"{path} was written by a newer foxflow", "Upgrade foxflow.")
    elif verdict != "ok":
        remedy = "Run `foxflow daemon stop`, then restore it, or move flow.db* away to start with no flows or runs."
        yield Finding("fault", "database", f"{path} is damaged: {' '.join(verdict.split())}", remedy)


def _daemon(workspace: Workspace) -> Iterator[Finding]:
    try:
        daemon = RpcClient(workspace).call_if_running("daemon.status", _PATIENCE)
    except TimeoutError:
        remedy = f"See {workspace.path('daemon.log')}. Ending its process is safe: agents go on, and another starts."
        yield Finding("fault", "daemon", f"the daemon has not answered in {_PATIENCE}s", remedy)
        return
    if daemon and daemon["version"] != __version__:
        message = f"the daemon is foxflow {daemon['version']}, and this command is {__version__}"
        yield Finding("fault", "daemon", message, "Run `foxflow daemon restart`, which leaves agents running.")


def _disk(workspace: Workspace) -> Iterator[Finding]:
    free = shutil.disk_usage(workspace.state if workspace.exists else workspace.root).free
    if free < _LITTLE_DISK:
        remedy = "Free some space. `foxflow flow delete` removes a flow's runs and recordings."
        yield Finding("fault" if free < _NO_DISK else "warning", "disk", f"only {free // _MIB} MiB are free", remedy)
