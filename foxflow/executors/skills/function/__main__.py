"""The entry program of every function: its reference as the argument, JSON on stdin, an envelope on stdout."""

import os
import sys
import traceback

from foxflow.executors.skills.function.calling import call
from foxflow.executors.skills.function.importing import import_skill
from foxflow.model.errors import Failure, FoxflowError, failure
from foxflow.model.values import Json, encode, parse, replace_surrogates


def main(reference: str) -> int:
    # Before the import, and by descriptor, so that neither a module nor a child process can print into the reply.
    with open(os.dup(1), "wb") as reply:
        os.dup2(2, 1)
        sys.stdout = sys.stderr
        try:
            data = parse(sys.stdin.buffer.read().decode(), "the input")
            reply.write(_envelope(call(import_skill(reference), data), None))
            return 0
        except FoxflowError as error:
            cause = error.failure
        except (Exception, SystemExit) as error:
            traceback.print_exc()
            cause = failure("EEXEC", f"the skill {reference} failed: {type(error).__name__}: {error}")
        reply.write(_envelope(None, cause))
        return 1


def _envelope(data: Json, error: Failure | None) -> bytes:
    return replace_surrogates(
        encode({"version": 1, "status": "error" if error else "ok", "data": data, "error": error})
    ).encode()


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
