"""Showing triggers and events."""

from __future__ import annotations

from typing import TYPE_CHECKING

from foxflow.cli.render.logs import local_time
from foxflow.model.values import Json
from foxflow.terminal.console import say, state, table, text

if TYPE_CHECKING:
    from foxflow.protocol.triggers import Emitted, TriggerInfo, TriggerList


_TIME = "%Y-%m-%d %H:%M %Z"


def trigger_list(data: TriggerList) -> None:
    if not data["triggers"]:
        say("No triggers. `foxflow flow apply` arms those of a file.")
        return
    table(("FLOW", "#", "KIND", "ON", "STATE", "NEXT", "LAST FIRING"), map(_trigger_cells, data["triggers"]))
    for trigger in data["triggers"]:
        if error := trigger["last_error"]:
            place = f"{trigger['flow']} #{trigger['number']}, {local_time(error['at'], _TIME)}: "
            say(place, text(error["code"], "red"), " ", error["message"])
        if trigger["blocked"]:
            say(f"{trigger['flow']} #{trigger['number']}: ", text(trigger["blocked"], "yellow"))
    enabled = (trigger for trigger in data["triggers"] if trigger["state"] != "disabled")
    for flow in dict.fromkeys(trigger["flow"] for trigger in enabled if trigger["environment"] == "daemon"):
        cause = "the environment in which it was applied is not held, so its runs get the daemon's, which may lack keys"
        say(f"{flow}: {cause}; `foxflow trigger enable {flow}` gives them yours")
    for flow in dict.fromkeys(trigger["flow"] for trigger in data["triggers"] if trigger["outdated"]):
        say(f"{flow}: its `triggers` have changed since these were armed; `foxflow flow apply` arms the new ones")


def _trigger_cells(trigger: TriggerInfo) -> list[Json]:
    on, last = trigger["url"] or trigger["on"], trigger["last_firing"]
    return [
        trigger["flow"],
        trigger["number"],
        trigger["kind"],
        " ".join(on) if isinstance(on, list) else on,
        state(trigger["state"]),
        f"{trigger['queued']} queued"
        if trigger["queued"]
        else trigger["next_at"] and local_time(trigger["next_at"], _TIME),
        last and f"{local_time(last['at'], _TIME)} {last['state']}",
    ]


def emitted(data: Emitted) -> None:
    say("Emitted ", text(data["name"], "bold"), " ", text(data["id"], "dim"))
