"""What both clients can do, each as one request."""

import os
from collections.abc import Mapping, Sequence
from datetime import timedelta
from operator import itemgetter
from typing import Any, TypedDict, Unpack

from foxflow.executors.skills.function import ensure_not_importing
from foxflow.model.errors import FoxflowError, suggest
from foxflow.model.values import Json, Object
from foxflow.model.workspace import Workspace
from foxflow.sdk.flow import Flow
from foxflow.sdk.records import Gate, Result, Status, gates_of, status_of
from foxflow.sdk.request import Request, coded, operation

_OMITTED: Any = object()


class StartOptions(TypedDict, total=False):
    input: object
    agent: str | None
    budget: Mapping[str, float] | None
    mocks: Mapping[str, object] | str | None
    no_cache: bool
    concurrent: bool


class Operations:
    """`run` is a run's id, or a flow's name for its latest run. `node` is a label or an address."""

    def __init__(
        self, workspace: str | os.PathLike[str] | None = None, *, env: Mapping[str, str] | None = None
    ) -> None:
        """The workspace is found as a command's is. `env` is what runs get, in place of this process's environment."""
        with coded():
            self._workspace = Workspace.find(None if workspace is None else os.fspath(workspace))
        self._env = os.environ if env is None else env

    @operation
    def validate(self, flow: Flow | os.PathLike[str]) -> Request[None]:
        """Raise one error with all of a flow's problems, in `details["problems"]`. Nothing is stored."""
        source: Object = {"document": flow.document()} if isinstance(flow, Flow) else {"files": [os.fspath(flow)]}
        return Request("validate", {**source, "cwd": os.getcwd(), "env": dict(self._env)}, _nothing, creates=True)

    @operation
    def apply(self, flow: Flow | os.PathLike[str]) -> Request[str]:
        """Store a flow under its name, and return its id. Open runs keep the flow as it was."""
        return Request("flow.apply", {**_source(flow), "env": dict(self._env)}, itemgetter("id"), creates=True)

    @operation
    def start(self, flow: Flow | os.PathLike[str] | str, **options: Unpack[StartOptions]) -> Request[str]:
        """Store a flow and start it, and return the run's id. A string names a stored flow, or a run to resume."""
        if isinstance(flow, str):
            if flow.endswith((".yaml", ".yml", ".json")) and os.path.isfile(flow):
                raise FoxflowError("EARG", f"a string names a stored flow; to start the file, pass Path({flow!r})")
            return self._begin("flow.start", {"flow": flow, **_known(options)})
        return self._begin("run", {**_source(flow), "detach": True, **_known(options)})

    @operation
    def wait(self, run: str, *, timeout: float | timedelta | None = None) -> Request[Result]:
        """The run's output, once it has ended. Raises `RunError` unless it completed. A timeout leaves it going."""
        return Request("flow.wait", {"run": run, "timeout": timeout}, lambda ended: Result(data=ended["output"]))

    @operation
    def result(self, run: str, node: str | None = None) -> Request[Result]:
        """A node's result, or the run's output, without waiting. A failed node's error is raised."""
        return Request("flow.result", {"run": run, "node": node}, lambda data: Result(data=data))

    @operation
    def status(self, run: str) -> Request[Status]:
        """Where the run and each of its nodes stand."""
        return Request("flow.status", {"run": run}, status_of)

    @operation
    def gates(self, run: str) -> Request[list[Gate]]:
        """The first hundred gates that are waiting."""
        return Request("flow.status", {"run": run}, gates_of)

    @operation
    def approve(
        self, run: str, node: str, data: object = _OMITTED, *, comment: str | None = None, question: int | None = None
    ) -> Request[None]:
        """Let a gate pass its own data on, or `data` in its place. `question` holds it to one of an agent's."""
        answer = {"approve": True} if data is _OMITTED else {"data": data}
        which = {"run": run, "node": node, "question": question}
        return Request("flow.answer", {**which, "comment": comment, **answer}, _nothing)

    @operation
    def reject(self, run: str, node: str, *, comment: str | None = None, question: int | None = None) -> Request[None]:
        """Fail a gate with `EPOLICY`, or tell an agent no."""
        which = {"run": run, "node": node, "question": question}
        return Request("flow.answer", {**which, "comment": comment, "reject": True}, _nothing)

    @operation
    def push(self, run: str, node: str, data: object, *, attempt: str | None = None) -> Request[None]:
        """Give an agent node its result, which is on disk when this returns."""
        if attempt is None and (run, node) == (os.environ.get("FOXFLOW_RUN_ID"), os.environ.get("FOXFLOW_NODE_ID")):
            attempt = os.environ.get("FOXFLOW_ATTEMPT")
        params = {"run": run, "node": node, "data": data, "attempt": attempt}
        return Request("flow.output", params, _nothing)

    @operation
    def pause(self, run: str) -> Request[None]:
        """Start nothing new, until `start` resumes the run."""
        return Request("flow.pause", {"run": run}, _nothing)

    @operation
    def stop(self, run: str) -> Request[None]:
        """Cancel the run, and return once all of its processes are gone."""
        return Request("flow.stop", {"run": run}, _nothing)

    @operation
    def retry(self, run: str, *, budget: Mapping[str, float] | None = None, concurrent: bool = False) -> Request[str]:
        """Start a run that keeps what this one completed, and return its id."""
        return self._begin("flow.retry", {"run": run, "budget": budget, "concurrent": concurrent})

    @operation
    def fork(
        self,
        run: str,
        *,
        again: Sequence[str] = (),
        results: Mapping[str, object] | None = None,
        **options: Unpack[StartOptions],
    ) -> Request[str]:
        """Start a run of the flow as it is stored now, which reuses what has not changed, and return its id.

        The nodes in `again` run anew, and those in `results` are given theirs.
        """
        return self._begin("flow.fork", {"run": run, "from": again, "set": results or {}, **_known(options)})

    def _begin(self, method: str, params: Object) -> Request[str]:
        ensure_not_importing()
        return Request(method, {**params, "env": dict(self._env)}, itemgetter("run_id"), creates=method == "run")


def _known(options: StartOptions) -> StartOptions:
    """The daemon takes more, such as `dry_run`, which change what it answers and are not part of this interface."""
    for name in options:
        if name not in StartOptions.__annotations__:
            raise FoxflowError("EARG", f"unknown option {name!r}{suggest(name, StartOptions.__annotations__)}")
    return options


def _source(flow: Flow | os.PathLike[str]) -> Object:
    source: Object = {"document": flow.document()} if isinstance(flow, Flow) else {"file": os.fspath(flow)}
    return {**source, "cwd": os.getcwd()}


def _nothing(result: Json) -> None:
    return None
