"""The entry program of every built-in skill: its name as the argument, JSON on stdin, an envelope on stdout."""

import sys
from importlib import import_module

from foxflow.executors.skills.builtin.registry import BUILT_IN
from foxflow.model.errors import FoxflowError, as_failure, suggest
from foxflow.model.values import Json, Object, encode, parse, replace_surrogates


def main(name: str) -> int:
    data, error = None, None
    try:
        data = _run(name)
    except Exception as cause:
        error = as_failure(cause)
    status = "error" if error else "ok"
    envelope: Object = {
        "version": 1,
        "status": status,
        "command": f"skill/{name}",
        "data": data,
        "meta": {},
        "error": error,
    }
    sys.stdout.buffer.write(f"{replace_surrogates(encode(envelope))}\n".encode())
    return 1 if error else 0


def _run(name: str) -> Json:
    if name not in BUILT_IN:
        raise FoxflowError("ENOTFOUND", f"no skill {name!r} is built in{suggest(name, BUILT_IN)}")
    text = sys.stdin.buffer.read().decode("utf-8-sig", "replace")
    data = parse(text, "the input") if text.strip() else None
    return import_module(f"{__package__}.{BUILT_IN[name].module}").run(data)


if __name__ == "__main__":
    sys.exit(main(" ".join(sys.argv[1:])))
