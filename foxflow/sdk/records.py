"""What the client's methods return. Fields may be added, so only foxflow constructs these."""

from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any, Literal, TypeVar

from foxflow.model.errors import Failure, FoxflowError
from foxflow.model.values import Object
from foxflow.sdk.conversion import read_as

T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Result:
    """A run's output, or a node's result."""

    data: Any

    def read_as(self, shape: type[T], /) -> T:
        """The data as a pydantic model, or as any type that pydantic can check. Raises `ESCHEMA`."""
        return read_as(shape, self.data)


@dataclass(frozen=True, kw_only=True)
class NodeStatus:
    kind: str
    state: Literal["idle", "running", "waiting", "completed", "errored", "skipped", "canceled"]
    attempts: int
    error: FoxflowError | None


@dataclass(frozen=True, kw_only=True)
class Status:
    run_id: str | None
    """None, as `state` is, for a flow that has never run."""
    state: Literal["running", "paused", "completed", "failed", "canceled"] | None
    nodes: dict[str, NodeStatus]
    usage: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Gate:
    """A question that is waiting for its answer."""

    node: str
    prompt: str
    schema: dict[str, Any] | bool | None
    preview: str | None
    question: int | None = None
    """Its number, if it is a running agent's."""


@dataclass(frozen=True, kw_only=True)
class LogEntry:
    run_id: str
    seq: int
    time: datetime
    event: str
    node: str | None
    data: Any
    error: FoxflowError | None
    meta: dict[str, Any]


def status_of(status: Object) -> Status:
    nodes = {
        row["label"]: NodeStatus(
            kind=row["kind"], state=row["state"], attempts=row["attempts"], error=_error(row["error"])
        )
        for row in status["nodes"]
    }
    return Status(run_id=status["run_id"], state=status["run_state"], nodes=nodes, usage=status["usage"])


def gates_of(status: Object) -> list[Gate]:
    return [Gate(**{field.name: gate.get(field.name) for field in fields(Gate)}) for gate in status["gates"]]


def entry_of(entry: Object) -> LogEntry:
    data, inner = entry["data"], entry["data"]["envelope"]
    return LogEntry(
        run_id=data["run_id"],
        seq=entry["meta"]["seq"],
        time=datetime.fromisoformat(entry["meta"]["ts"]),
        event=data["event"],
        node=data["node"],
        data=inner["data"],
        error=_error(inner["error"]),
        meta=inner["meta"],
    )


def _error(error: Failure | None) -> FoxflowError | None:
    return FoxflowError.of(error) if error else None
