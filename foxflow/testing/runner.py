"""Running one case, on an engine that lasts only as long as the case."""

import os
import time
from collections.abc import Callable
from pathlib import Path

import uvloop

from foxflow.client.blocking import RpcClient
from foxflow.daemon.foreground import serve_in_process
from foxflow.engine.store.database import Database
from foxflow.engine.store.journal import Journal
from foxflow.git.command import CHECKOUT_VARIABLES
from foxflow.model import config
from foxflow.model.durations import format_duration
from foxflow.model.errors import FoxflowError, RunError, as_failure
from foxflow.model.event_records import from_record
from foxflow.model.events import NodeErrored
from foxflow.model.language import KeyPath, dotted
from foxflow.model.settings import Problem, problems_of
from foxflow.model.workspace import Workspace
from foxflow.testing.cases import Case
from foxflow.testing.expectations import check_expectations
from foxflow.testing.scratch import ScratchCopy, scratch_copy

_WAIT_SECONDS = 0.2
_ORIGINAL_PATH_VARIABLES = {
    *CHECKOUT_VARIABLES,
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "FOXFLOW_WORKSPACE",
    "OLDPWD",
}
"""Variables that would lead a command out of the copy, back to the real workspace."""


def run_case(case: Case, root: Path, checkpoint: Callable[[], None]) -> list[Problem]:
    """Run a case in a scratch copy of the workspace, and return its problems: none if it passes."""
    flow = Path(case.flow).parent.resolve() / Path(case.flow).name
    try:
        with scratch_copy(root, [flow, *root.glob(config.FILE_NAME)], checkpoint) as scratch:
            for name, text in case.files.items():
                scratch.write(root / name, text)
            workspace = Workspace(str(scratch.path_in_copy(root)), str(scratch.top.parent / ".state"))
            workspace.create()
            with serve_in_process(workspace):
                client = RpcClient(workspace)
                run_id = _start(client, case, os.path.relpath(flow, root), scratch)
                _wait_for_run(client, run_id, case.timeout, checkpoint)
            return uvloop.run(_check_run(workspace, run_id, case))
    except OSError as error:
        return [case.problem((), as_failure(error)["message"], "EIO")]
    except FoxflowError as error:
        return [problem if problem.file else _locate_in_test_file(case, problem) for problem in problems_of(error)]


def _start(client: RpcClient, case: Case, flow: str, scratch: ScratchCopy) -> str:
    env = {name: value for name, value in os.environ.items() if name not in _ORIGINAL_PATH_VARIABLES}
    env |= {"PWD": client.workspace.root, "GIT_CEILING_DIRECTORIES": str(scratch.top.parent)}
    isolation = {"mocks_only": True, "local": True, "env": env}
    started = client.call("run", file=flow, input=case.inputs, mocks=case.mocks, detach=True, **isolation)
    return str(started["run_id"])


def _wait_for_run(client: RpcClient, run_id: str, timeout: float, checkpoint: Callable[[], None]) -> None:
    """Wait for the run to end. After a timeout or an interrupt, stop it, so that its processes are gone."""
    deadline = time.monotonic() + timeout
    try:
        while not _has_ended(client, run_id):
            checkpoint()
            if time.monotonic() > deadline:
                raise _timeout_error(client, run_id, timeout)
    finally:
        try:
            client.call("flow.stop", run=run_id)
        except FoxflowError as error:
            if error.code != "ESTATE":  # which says that it has ended by itself
                raise


def _has_ended(client: RpcClient, run_id: str) -> bool:
    try:
        client.call("flow.wait", run=run_id, timeout=_WAIT_SECONDS)
    except RunError as error:
        return error.data["run_state"] not in ("running", "paused")
    return True


def _timeout_error(client: RpcClient, run_id: str, timeout: float) -> FoxflowError:
    status = client.call("flow.status", run=run_id)
    busy = ", ".join(node["label"] for node in status["nodes"] if node["state"] in ("running", "waiting"))
    where = f"{status['run_state']}, at {busy}" if busy else status["run_state"]
    return FoxflowError("ETIMEOUT", f"timeout: after {format_duration(timeout)} the run was still {where}")


async def _check_run(workspace: Workspace, run_id: str, case: Case) -> list[Problem]:
    async with Database.open(workspace.path("flow.db")) as database:
        journal = Journal(database)
        failures = [
            event
            async for record in journal.records(run_id)
            if isinstance(event := from_record(record).event, NodeErrored)
        ]
        return list(check_expectations(case, await journal.fold(run_id), await journal.ending(run_id), failures))


def _locate_in_test_file(case: Case, problem: Problem) -> Problem:
    """Give an engine's problem a line of the test file, by the mock or the input that its message names."""
    message = problem.message
    path: KeyPath = ("timeout",) if problem.code == "ETIMEOUT" else ("inputs",) if "input" in message else ()
    for key, names in (("mocks", case.mocks), ("inputs", case.inputs)):
        for name in sorted(names, key=len):
            if message.startswith(dotted((key, name))) or (key[:-1] in message and f" {name!r}" in message):
                path = (key, name)
    return case.problem(path, message, problem.code)
