"""What a `land` node asks for, and what it gives."""

from typing import Literal, TypeAlias, TypedDict

from foxflow.model.errors import Failure

Strategy: TypeAlias = Literal["merge", "squash", "rebase"]
DEFAULT_RESOLUTIONS = 2


class Landed(TypedDict):
    """The result of a `land` node."""

    commit: str
    """The commit of the target that first has the work."""
    into: str
    changed_files: list[str]


def is_resolvable(error: Failure) -> bool:
    """Say whether an agent could mend what kept some work from landing: a conflict, or a check that failed."""
    return error["code"] == "ECONFLICT" or (error["code"] == "EEXEC" and "verify" in error["details"])
