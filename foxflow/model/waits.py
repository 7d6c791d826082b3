"""What an attempt can wait for, and the questions that people answer.

A kind of node waits by returning a `Wait` in place of a result. That is journalled, so the attempt then needs no
process and no slot, and outlasts any restart.
"""

from dataclasses import dataclass
from typing import NamedTuple, NotRequired, TypeAlias, TypedDict

from foxflow.model.secrets import Mask
from foxflow.model.values import Json
from foxflow.model.worktree import Changes


class Question(TypedDict):
    """What a gate or a running agent asks a person."""

    prompt: str
    schema: Json
    """The JSON Schema of the answer's value. None if a yes or a no will do."""
    preview: str | None
    """The node's data, if the prompt does not show it."""
    changes: NotRequired[Changes | list[Changes]]
    """The code that a gate approves: that of the worktree which it is in or follows. An array for several."""


class Answer(NamedTuple):
    """A person's answer to a `Question`."""

    approved: bool
    comment: str | None
    value: Json = None


@dataclass(frozen=True, slots=True)
class WaitForTime:
    """Wait this long from the attempt's start. The node's data is then its result."""

    seconds: float


@dataclass(frozen=True, slots=True)
class WaitForAnswer:
    """Wait for `flow answer`. An approval gives the result, and a rejection fails the node."""

    question: Question


@dataclass(frozen=True, slots=True)
class WaitForPush:
    """Wait for `flow output`, whose value is the result."""

    prompt: str | None


@dataclass(frozen=True, slots=True)
class WaitForEvent:
    """Wait for the hub to have an event of this name, whose payload is the result."""

    name: str


@dataclass(frozen=True, slots=True)
class WaitForLanding:
    """Wait in a branch's queue until a commit has been merged into it. Where it has landed is the result."""

    into: str
    commit: str


Wait: TypeAlias = WaitForTime | WaitForAnswer | WaitForPush | WaitForEvent | WaitForLanding


def masked_question(mask: Mask, question: Question) -> Question:
    """Return a question with no secret in what it shows."""
    if "changes" in question:
        question = {**question, "changes": mask.value(question["changes"])}
    return {**question, "prompt": mask.text(question["prompt"]), "preview": mask.value(question["preview"])}
