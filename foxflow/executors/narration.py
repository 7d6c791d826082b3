"""What a process prints, as `node.progress` entries: whole lines, a few times a second, and never without end."""

from foxflow.executors.process import Process
from foxflow.executors.terminal_text import plain
from foxflow.model.values import Object

_INTERVAL = 0.25
_ENTRY_BYTES = 8192
_MOST_ENTRIES = 10_000


def report(process: Process, progress: Object, offsets: dict[str, int]) -> None:
    """Journal an entry that covers the process's output up to `offsets`."""
    ledger = process.work.ledger
    count = ledger.cursor["entries"] + 1 if ledger.cursor else 1
    if count == _MOST_ENTRIES:
        progress = {"type": "notice", "text": f"this attempt has logged {_MOST_ENTRIES:,} entries, and logs no more"}
    if count <= _MOST_ENTRIES:
        ledger.report(
            progress, {"turn": process.turn, "offsets": (reported(process) or {}) | offsets, "entries": count}
        )


def announce(process: Process, progress: Object) -> None:
    """Journal something of the engine's own about a process, unless that was done before a crash."""
    process.notices += 1
    if (done := reported(process)) is not None and done.get("notices", 0) < process.notices:
        report(process, progress, {"notices": process.notices})


def reported(process: Process) -> dict[str, int] | None:
    """How far the journal has come in this process's output. None if it is already past this process."""
    cursor = process.work.ledger.cursor
    if not cursor or cursor["turn"] < process.turn:
        return {}
    return dict(cursor["offsets"]) if cursor["turn"] == process.turn else None


async def narrate(process: Process, *, quiet: float | None = None) -> bool:
    """Wait for output and report it. False once the process has exited, or has printed nothing for `quiet` seconds."""
    printed = await process.wait(for_output=True, timeout=quiet)
    if printed and not process.exit:
        await process.wait(timeout=_INTERVAL)
    # A command that is over at once says all that it has to say in its result.
    if not process.exit or "terminal" in process.sizes or reported(process):
        _report_lines(process)
    return printed and not process.exit


def _report_lines(process: Process) -> None:
    if (offsets := reported(process)) is None:
        return
    for stream, size in process.sizes.items():
        start = max(offsets.get(stream, 0), size - _ENTRY_BYTES)
        data = process.spool(stream).read(start, size)
        if not process.exit:
            data = data[: data.rfind(b"\n") + 1]
        end = start + len(data)
        if skipped := start > offsets.get(stream, 0):
            data = data.partition(b"\n")[2]
        if text := plain(data.decode("utf-8", "replace")).strip("\n"):
            progress = {"type": "output", "stream": stream, "text": f"…\n{text}" if skipped else text}
            report(process, progress, {stream: end})
