"""`python -m foxflow.git OPERATION`, with JSON on stdin and stdout. The keeper runs this."""

import json
import os
import sys
from collections.abc import Callable

from foxflow.git import remotes, worktrees
from foxflow.model.errors import FoxflowError, as_failure
from foxflow.model.values import Json


def _open_from_former_arguments(*, shelf: str, unique: str, is_rerun: bool, **rest: Json) -> object:
    short = os.path.basename(shelf)[-8:].lower()
    suffix = f"-{short}" if is_rerun else None
    return worktrees.open_worktree(
        directory=shelf, fallback_name=unique, branch_prefix=f"foxflow/{short}/", branch_suffix=suffix, **rest
    )


_OPERATIONS: dict[str, Callable[..., object]] = {
    "open": _open_from_former_arguments,
    "open_worktree": worktrees.open_worktree,
    "commit": worktrees.commit_worktree,
    "discard": worktrees.discard_worktree,
    "push": remotes.push,
    "fetch": remotes.fetch,
    "delete_refs": remotes.delete_refs,
    "forget": remotes.delete_refs,
    "merge": remotes.merge,
}


def main() -> None:
    try:
        json.dump({"result": _OPERATIONS[sys.argv[1]](**json.load(sys.stdin.buffer))}, sys.stdout)
    except (FoxflowError, OSError) as error:
        json.dump({"error": as_failure(error)}, sys.stdout)


if __name__ == "__main__":
    main()
