"""`python -m foxflow.git OPERATION`, with JSON on stdin and stdout. The keeper runs this."""

import json
import sys
from collections.abc import Callable

from foxflow.git import commits, release, remotes, resolving, worktrees
from foxflow.model.errors import FoxflowError, as_failure

_OPERATIONS: dict[str, Callable[..., object]] = {
    "check_out": worktrees.check_out,
    "take_over": worktrees.take_over,
    "commit": commits.commit_worktree,
    "commit_and_release": release.commit_and_release,
    "merge_target": resolving.merge_target,
    "mark_resolved": resolving.mark_resolved,
    "restore_dropped": resolving.restore_dropped,
    "discard": worktrees.discard_worktree,
    "push": remotes.push,
    "fetch": remotes.fetch,
    "delete_refs": remotes.delete_refs,
    "merge": remotes.merge,
}


def main() -> None:
    try:
        json.dump({"result": _OPERATIONS[sys.argv[1]](**json.load(sys.stdin.buffer))}, sys.stdout)
    except (FoxflowError, OSError) as error:
        json.dump({"error": as_failure(error)}, sys.stdout)


if __name__ == "__main__":
    main()
