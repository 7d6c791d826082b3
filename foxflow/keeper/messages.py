"""The keeper's protocol: each operation with its arguments and its result, declared once for both ends.

A request is one line of JSON, and so is its reply. A keeper outlives upgrades of foxflow, so every name and key here
is held by running programs: changing one means raising `PROTOCOL`. Every operation is safe to repeat.

To add an operation, declare it here and give it a handler in `Keeper._handlers`.
"""

# mypy: disable-error-code="empty-body"

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Generic, NotRequired, ParamSpec, TypeAlias, TypedDict, TypeVar

from foxflow.model.errors import Failure
from foxflow.model.values import Json

P = ParamSpec("P")
R = TypeVar("R")

Subscription: TypeAlias = Callable[[Callable[[R], None]], Callable[[], None]]
"""A result that comes by callback, a turn of the loop sooner than by a future. Returns a function that unsubscribes."""


class Operation(str, Generic[P, R]):
    """An operation's name on the wire. Its type carries the arguments and the result, so that mypy checks both ends."""

    def handled_by(self, handler: Callable[P, R | Awaitable[R] | Subscription[R]]) -> tuple[str, Callable[..., Any]]:
        """Return this operation's row in the server's table of handlers."""
        return self, handler

    def request(self, request_id: int, /, *_: P.args, **args: P.kwargs) -> "KeeperRequest":
        """Return a request for this operation, for a caller that has no `KeeperClient`."""
        return {"id": request_id, "op": self, "args": args}


def _operation(declaration: Callable[P, R]) -> Operation[P, R]:
    return Operation(declaration.__name__)


class KeeperRequest(TypedDict):
    """One line from a client."""

    id: int | None
    """None asks for no reply."""
    op: str
    args: dict[str, Any]


class KeeperResponse(TypedDict):
    """One line from the keeper, with either a result or an error."""

    id: int
    result: NotRequired[Any]
    error: NotRequired[Failure]


class HeldGroup(TypedDict):
    """A group's value, and its attempts that have not been released."""

    value: Json
    attempts: list[str]


class Greeting(TypedDict):
    """Which keeper a daemon has reached, and what it holds."""

    protocol: int
    instance: str
    pid: int
    groups: dict[str, HeldGroup]
    suspensions: NotRequired[list[tuple[float, float]]]
    """When the machine slept under its processes. A keeper of an earlier release does not say."""


class ProcessId(TypedDict):
    """The arguments that name one process."""

    group: str
    attempt: str
    turn: int


class RecordingSpec(TypedDict):
    """Where an attempt's terminal is recorded, in how many bytes at most, and the texts to mask."""

    path: str
    limit: int
    secrets: Sequence[str]


class ProcessSpec(TypedDict):
    """How to start a process."""

    argv: Sequence[str]
    cwd: str
    env: dict[str, str]
    stdin: str | None
    """The path of a file to give it as input."""
    text: str | None
    """Its input if there is no such file. It has to fit in a pipe."""
    spool: str
    """The path to which each stream's name is added, for that stream's spool."""
    spool_limit: int
    recording: RecordingSpec | None
    """A process gets a terminal if, and only if, it is to be recorded."""
    bell: str | None
    """The path of a FIFO to make. A write to it ends a `watch`, as output does."""
    umask: NotRequired[int | None]
    """Without one, it has the keeper's. A keeper before protocol 3 refuses this key."""


class ExitStatus(TypedDict):
    """How a process ended."""

    code: int | None
    """Negative for a signal. None if it never started."""
    error: str | None
    """Why it could not start."""
    lost_output: str | None
    """Why its output could not be written."""
    stopped: bool
    """It was ended with its attempt."""
    dismissed: bool
    """It was ended, but its attempt goes on."""


class ProcessStatus(TypedDict):
    """How far a process has come."""

    sizes: dict[str, int]
    """The bytes that it has printed, by stream."""
    rings: int
    """How many times its FIFO has been written to."""
    silence: float
    """The seconds since it last printed, or was typed to, less those in which the keeper was frozen."""
    exit: ExitStatus | None


@_operation
def hello(*, command: list[str]) -> Greeting:
    """Become the keeper's daemon. `command` starts another if this one dies; if it is empty, the keeper ends too."""


@_operation
def goodbye(*, wake_at: float | None) -> None:
    """Say that the daemon is leaving on purpose. It is started again at `wake_at`, or when a process exits."""


@_operation
def summon(*, command: list[str]) -> Failure | None:
    """Start a daemon for a client. Answers once one is listening, or with why none is."""


@_operation
def hold(*, group: str, value: Json) -> None:
    """Make a group, or replace its value. The keeper lives for as long as it holds a group."""


@_operation
def drop(*, group: str) -> None:
    """Forget a group and its attempts."""


@_operation
def start(*, group: str, attempt: str, turn: int, process: ProcessSpec) -> None:
    """Start a turn's process, unless it was started before. A failure to start shows in its exit.

    If the keeper is short of file descriptors, the start waits its turn, and so does any `watch` of it.
    """


@_operation
def watch(*, group: str, attempt: str, turn: int, beyond: int | None, timeout: float | None) -> ProcessStatus:
    """Answer at the exit, at the timeout, or once the bytes of output and the `rings` add up to more than `beyond`."""


@_operation
def type_line(*, group: str, attempt: str, turn: int, key: str, line: str) -> int:
    """Type a line and Enter, once for each key. Answers with the terminal's offset at that moment."""


@_operation
def dismiss(*, group: str, attempt: str, turn: int | None, grace: float) -> None:
    """End what the latest turn started, and leave the attempt open. Naming an earlier turn does nothing."""


@_operation
def stop(*, group: str, attempt: str, grace: float) -> None:
    """End all of an attempt's processes, even those that an earlier keeper started. It can start none after this."""


@_operation
def sweep(*, group: str, grace: float) -> None:
    """End the processes of every attempt that the group ever had. An attempt's id begins with its group's."""


@_operation
def release(*, group: str, attempt: str) -> None:
    """Forget an attempt whose outcome is in the journal."""


@_operation
def observe(*, group: str, attempt: str, beyond: int) -> bool:
    """Wait for an attempt's recording, begun or not, to grow beyond an offset. False if it will grow no more."""


@_operation
def press(*, group: str, attempt: str, keys: str, stroke: str | None) -> bool:
    """Type into the latest turn's terminal, once for each `stroke`. False if that is not the turn's stdin."""


@_operation
def resize(*, group: str, attempt: str, rows: int, columns: int) -> None:
    """Resize an attempt's terminal. Later turns start at this size too."""
