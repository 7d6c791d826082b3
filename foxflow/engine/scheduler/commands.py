"""What the scheduler asks the runner to do, and the answers that a rule can give.

Commands compare by value, which is how the scheduler knows that one is already outstanding.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from typing import Final, Generic, TypeAlias, TypeVar

from foxflow.engine.scheduler.state import Attempt, HookRun, Instance, Run, Scope, Subject
from foxflow.model.events import NO_NOTES, AttemptNotes, Event
from foxflow.model.items import KeyedItems
from foxflow.model.outcome import Found, NotFound, Ok, Outcome, Verdict
from foxflow.model.values import Json
from foxflow.model.waits import Wait, WaitForLanding
from foxflow.model.worktree import Files, Worktree, WorktreeCommit

S = TypeVar("S", bound=Subject)
T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class BaseCommand(Generic[S, T]):
    """A piece of work for a subject of type `S`, which gives a `T` if it succeeds."""

    subject: S
    then: Callable[[S, Outcome[T]], list[Event]] | None = None
    """Turns the outcome into events. Without it, the command stays outstanding for as long as it is wanted."""

    def ok(self, value: T, notes: AttemptNotes = NO_NOTES) -> Ok[T]:
        """Return a success of this command. It is here so that mypy checks the value's type."""
        return Ok(value, notes)


@dataclass(frozen=True, slots=True)
class Prepare(BaseCommand[Instance, Verdict]):
    """Evaluate `when` and render `input`. The verdict is dead if `when` is false."""


@dataclass(frozen=True, slots=True)
class LookUpResult(BaseCommand[Instance, Found | NotFound]):
    """Look for the instance's result elsewhere: in what was set, a mock, an earlier run or the cache."""


@dataclass(frozen=True, slots=True)
class EvaluateItems(BaseCommand[Instance, Json | KeyedItems]):
    """Evaluate the list of a `for_each`."""


@dataclass(frozen=True, slots=True)
class EvaluateMax(BaseCommand[Instance, Json]):
    """Evaluate `repeat.max`."""


@dataclass(frozen=True, slots=True, kw_only=True)
class EvaluateUntil(BaseCommand[Instance, bool]):
    """Evaluate `repeat.until` on a round that has completed."""

    round: Instance


@dataclass(frozen=True, slots=True)
class CompleteInputs(BaseCommand[Attempt, Json]):
    """Fill in and check the inputs of a sub-flow whose file declares some."""


@dataclass(frozen=True, slots=True, kw_only=True)
class CollectOutput(BaseCommand[Attempt, Json]):
    """Work out the output of a sub-flow that has ended well."""

    scope: Scope


@dataclass(frozen=True, slots=True)
class Execute(BaseCommand[Attempt, Json | Wait]):
    """Carry out an attempt, or join it if it is already under way."""


@dataclass(frozen=True, slots=True)
class OpenWorktree(BaseCommand[Attempt, Worktree]):
    """Make an instance's worktree or a checkout that it needs, or join the attempt that is making it."""


@dataclass(frozen=True, slots=True)
class TakeCheckpoint(BaseCommand[Instance, Files]):
    """Record the files that an instance has left in the worktree around it."""


@dataclass(frozen=True, slots=True, kw_only=True)
class NoteFiles(BaseCommand[Run, None]):
    """Record the files that the run has left in the workspace. Unless it is the `last` time, more work may be near."""

    is_last: bool


@dataclass(frozen=True, slots=True)
class CommitWorktree(BaseCommand[Attempt, WorktreeCommit]):
    """Commit an instance's worktree, or join the attempt that is committing it."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Listen(BaseCommand[Attempt, Json]):
    """Read the hub until it has an event of this name for a waiting attempt, and give its payload."""

    name: str


@dataclass(frozen=True, slots=True, kw_only=True)
class Land(BaseCommand[Attempt, Json]):
    """Wait in a branch's queue until a waiting attempt's work has landed, and give where."""

    wait: WaitForLanding


@dataclass(frozen=True, slots=True)
class Interrupt(BaseCommand[Attempt | HookRun, None]):
    """End the subject's processes. What comes of that is the outcome of the command that started them."""


@dataclass(frozen=True, slots=True)
class StopAfterPush(BaseCommand[Attempt, None]):
    """End the agent that stays on after its push. The attempt goes on."""


@dataclass(frozen=True, slots=True)
class RunHook(BaseCommand[HookRun, None]):
    """Run a hook, or join it if it is already under way."""


@dataclass(frozen=True, slots=True)
class Publish(BaseCommand[Instance, list[Verdict]]):
    """Put an ended node's result on the OutputBus, and give a verdict for each edge that is in transit."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Finish(BaseCommand[Run, Json]):
    """End whatever processes the run has left. Then, unless it failed, work out its output."""

    failed: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class Timer(BaseCommand[S, None]):
    """Wait until a time by the clock."""

    at: float


@dataclass(frozen=True, slots=True, kw_only=True)
class Timeout(BaseCommand[S, float | None]):
    """Wait until a time, and give None. If the machine is suspended meanwhile, give the time at which that began."""

    at: float


Command: TypeAlias = (
    Prepare
    | LookUpResult
    | EvaluateItems
    | EvaluateMax
    | EvaluateUntil
    | CompleteInputs
    | CollectOutput
    | Execute
    | OpenWorktree
    | TakeCheckpoint
    | NoteFiles
    | CommitWorktree
    | Listen
    | Land
    | Interrupt
    | StopAfterPush
    | RunHook
    | Publish
    | Finish
    | Timer[Run]
    | Timer[Instance]
    | Timer[Attempt]
    | Timeout[Run]
    | Timeout[Attempt]
)


def no_events(subject: Subject, outcome: object) -> list[Event]:
    """The `then` of a timer whose only purpose is to have the subject's rule asked again."""
    return []


class Record:
    """A rule's answer: these events have been decided. There is at least one."""

    __slots__ = ("events",)

    def __init__(self, *events: Event) -> None:
        self.events = events


class Want:
    """A rule's answer: these commands, and no others, should be outstanding for the subject."""

    __slots__ = ("commands",)

    def __init__(self, *commands: Command) -> None:
        self.commands = commands


class Ready(Enum):
    """A rule's answer: the instance could start, once there is a slot and the run is not paused."""

    READY = "ready"


READY: Final = Ready.READY
NOTHING: Final = Want()

Next: TypeAlias = Record | Want | Ready
