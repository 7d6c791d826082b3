"""`[cluster]` in `foxflow.toml`: how attempts reach other machines. Where Temporal is, its own settings say."""

from dataclasses import dataclass
from typing import Annotated, TypeAlias

from pydantic import AfterValidator, ByteSize, Field

from foxflow.model.language import Settings, has_template
from foxflow.model.settings import Duration

_LONGEST_QUEUE = 200


def checked_queue(name: str) -> str:
    """Return the name if a task queue may have it. Raises `ValueError`."""
    if has_template(name):
        raise ValueError("is the name of a queue, and cannot be a template")
    if not 0 < len(name) <= _LONGEST_QUEUE or name != name.strip() or not name.isprintable():
        raise ValueError(
            f"should be the name of a queue, in 1 to {_LONGEST_QUEUE} characters with no space around them"
        )
    return name


def _checked_remote(name: str) -> str:
    if not name or name.startswith("-") or ":" in name:
        raise ValueError("should be the name of a git remote, such as `origin`")
    return name


Queue: TypeAlias = Annotated[str, AfterValidator(checked_queue)]


@dataclass(frozen=True)
class ClusterSettings(Settings):
    """The `[cluster]` table."""

    remote: Annotated[str, AfterValidator(_checked_remote)] | None = None
    local: bool = False
    """Every node runs here, whatever its `runs_on` says."""
    worker_timeout: Duration = 60.0
    git_timeout: Duration = 600.0
    payload_size: Annotated[ByteSize, Field(ge=2**19)] = ByteSize(2_000_000)

    def __post_init__(self) -> None:
        if self.worker_timeout < 5:
            raise ValueError("`worker_timeout` should be 5s or more")
