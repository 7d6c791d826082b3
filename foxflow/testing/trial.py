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
from foxflow.model.language import KeyPath, dotted
from foxflow.model.settings import Problem, problems_of
from foxflow.model.workspace import Workspace
from foxflow.testing.cases import Case
from foxflow.testing.scratch import Scratch, scratch_copy
from foxflow.testing.verdict import faults

_GLANCE = 0.2
_LEADING_BACK = {*CHECKOUT_VARIABLES, "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "FOXFLOW_WORKSPACE", "OLDPWD"}


def try_case(case: Case, root: Path, checkpoint: Callable[[], None]) -> list[Problem]:
    """Why it fails, or nothing."""
    flow = Path(case.flow).parent.resolve() / Path(case.flow).name
    try:
        with scratch_copy(root, [flow, *root.glob(config.FILE_NAME)], checkpoint) as scratch:
            for name, text in case.files.items():
                scratch.write(root / name, text)
            workspace = Workspace(str(scratch.place_of(root)))
            workspace.create()
            with serve_in_process(workspace):
                client = RpcClient(workspace)
                run_id = _start(client, case, os.path.relpath(flow, root), scratch)
                _see_out(client, run_id, case.timeout, checkpoint)
            return uvloop.run(_judge(workspace, run_id, case))
    except OSError as error:
        return [case.problem((), as_failure(error)["message"], "EIO")]
    except FoxflowError as error:
        return [problem if problem.file else _located(case, problem) for problem in problems_of(error)]


def _start(client: RpcClient, case: Case, flow: str, scratch: Scratch) -> str:
    env = {name: value for name, value in os.environ.items() if name not in _LEADING_BACK}
    env |= {"PWD": client.workspace.root, "GIT_CEILING_DIRECTORIES": str(scratch.top.parent)}
    apart = {"mocks_only": True, "local": True, "env": env}
    started = client.call("run", file=flow, input=case.inputs, mocks=case.mocks, detach=True, **apart)
    return str(started["run_id"])


def _see_out(client: RpcClient, run_id: str, timeout: float, checkpoint: Callable[[], None]) -> None:
    """However this is left, the run has ended and its processes are gone."""
    deadline = time.monotonic() + timeout
    try:
        while not _has_ended(client, run_id):
            checkpoint()
            if time.monotonic() > deadline:
                raise _late(client, run_id, timeout)
    finally:
        try:
            client.call("flow.stop", run=run_id)
        except FoxflowError as error:
            if error.code != "ESTATE":  # which says that it has ended by itself
                raise


def _has_ended(client: RpcClient, run_id: str) -> bool:
    try:
        client.call("flow.wait", run=run_id, timeout=_GLANCE)
    except RunError as error:
        return error.data["run_state"] not in ("running", "paused")
    return True


def _late(client: RpcClient, run_id: str, timeout: float) -> FoxflowError:
    status = client.call("flow.status", run=run_id)
    busy = ", ".join(node["label"] for node in status["nodes"] if node["state"] in ("running", "waiting"))
    where = f"{status['run_state']}, at {busy}" if busy else status["run_state"]
    return FoxflowError("ETIMEOUT", f"timeout: after {format_duration(timeout)} the run was still {where}")


async def _judge(workspace: Workspace, run_id: str, case: Case) -> list[Problem]:
    async with Database.open(workspace.path("flow.db")) as database:
        journal = Journal(database)
        endings = [event async for event in journal.events(run_id, 0) if event.error]
        return list(faults(case, await journal.fold(run_id), await journal.last_event(run_id), endings))


def _located(case: Case, problem: Problem) -> Problem:
    """The engine knows no test file, but its message names the mock or the input that it refuses."""
    message = problem.message
    path: KeyPath = ("timeout",) if problem.code == "ETIMEOUT" else ("inputs",) if "input" in message else ()
    for key, names in (("mocks", case.mocks), ("inputs", case.inputs)):
        for name in sorted(names, key=len):
            if message.startswith(dotted((key, name))) or (key[:-1] in message and f" {name!r}" in message):
                path = (key, name)
    return case.problem(path, message, problem.code)
