"""Triggers."""

from datetime import datetime

from foxflow.model.values import Json, Object
from foxflow.terminal.console import say, state, table, text


def listing(data: Object) -> None:
    if not data["triggers"]:
        say("No triggers. `foxflow flow apply` arms those of a file.")
        return
    table(("FLOW", "#", "KIND", "ON", "STATE", "NEXT", "LAST FIRING"), map(_row, data["triggers"]))
    for trigger in data["triggers"]:
        if error := trigger["last_error"]:
            place = f"{trigger['flow']} #{trigger['number']}, {_local(error['at'])}: "
            say(place, text(error["code"], "red"), " ", error["message"])
    for flow in dict.fromkeys(trigger["flow"] for trigger in data["triggers"] if trigger["outdated"]):
        say(f"{flow}: its `triggers` have changed since these were armed; `foxflow flow apply` arms the new ones")


def _row(trigger: Object) -> list[Json]:
    on, last = trigger["url"] or trigger["on"], trigger["last_firing"]
    return [
        trigger["flow"],
        trigger["number"],
        trigger["kind"],
        " ".join(on) if isinstance(on, list) else on,
        state(trigger["state"]),
        f"{trigger['queued']} queued" if trigger["queued"] else trigger["next_at"] and _local(trigger["next_at"]),
        last and f"{_local(last['at'])} {last['state']}",
    ]


def _local(stamp: str) -> str:
    return f"{datetime.fromisoformat(stamp).astimezone():%Y-%m-%d %H:%M %Z}"
