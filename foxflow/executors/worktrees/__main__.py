"""`python -m foxflow.executors.worktrees OPERATION`, with JSON on stdin and stdout. The keeper runs this."""

import json
import sys
from collections.abc import Callable

from foxflow.executors.worktrees import exchange, lifecycle
from foxflow.model.errors import FoxflowError, explain
from foxflow.model.values import Json

_OPERATIONS: dict[str, Callable[..., Json]] = {
    "open": lifecycle.open_worktree,
    "commit": lifecycle.commit_worktree,
    "discard": lifecycle.discard_worktree,
    "push": exchange.push,
    "fetch": exchange.fetch,
    "forget": exchange.forget,
    "merge": exchange.merge,
}


def main() -> None:
    try:
        json.dump({"result": _OPERATIONS[sys.argv[1]](**json.load(sys.stdin.buffer))}, sys.stdout)
    except (FoxflowError, OSError) as error:
        json.dump({"error": explain(error)}, sys.stdout)


if __name__ == "__main__":
    main()
