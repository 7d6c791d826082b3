"""What a fork would do."""

from foxflow.cli.render.runs import started
from foxflow.model.values import Object
from foxflow.terminal.console import table, text

_STYLES = {"run": "cyan", "reuse": "green", "set": "yellow", "skip": "dim"}


def forked(fork: Object) -> None:
    if not fork.get("dry_run"):
        started(fork)
        return
    rows = (
        (n["node"], n["kind"], text(n["action"], _STYLES[n["action"]]), text(n["reason"], "dim")) for n in fork["nodes"]
    )
    table(("NODE", "KIND", "WOULD", "BECAUSE"), rows)
