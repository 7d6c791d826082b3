"""The daemon's state."""

from foxflow.model.values import Object
from foxflow.terminal.console import say


def status(daemon: Object) -> None:
    if daemon["running"]:
        say(f"The daemon is running: foxflow {daemon['version']}, pid {daemon['pid']}, socket {daemon['socket']}")
    elif daemon["keeper_pid"]:
        say("The daemon is not running. Open runs keep their processes, and it returns when one needs it.")
    else:
        say("The daemon is not running.")
