"""`foxflow daemon`."""

import click

from foxflow.cli.command import Session, command, examples
from foxflow.model.values import Json

_STOPPED = {"running": False, "pid": None, "keeper_pid": None, "socket": None, "version": None}


@command("start", "foxflow daemon start", view="daemon.status")
def start(session: Session) -> Json:
    """Start the daemon. Any command that needs it does this too."""
    session.workspace.create()
    return session.call("daemon.status")


@command("stop", "foxflow daemon stop", view="daemon.status")
def stop(session: Session) -> Json:
    """Stop the daemon. Open runs keep their processes, and it returns when one needs it."""
    return _stop(session)


@command("restart", "foxflow daemon restart", view="daemon.status")
def restart(session: Session) -> Json:
    """Replace the daemon, after an upgrade for instance. Agents go on running."""
    _stop(session)
    session.workspace.create()
    return session.call("daemon.status")


@command("status", "foxflow daemon status", view="daemon.status")
def status(session: Session) -> Json:
    """Say whether the daemon is running. Starts nothing."""
    return session.call_if_running("daemon.status") or _STOPPED


def _stop(session: Session) -> Json:
    from foxflow.daemon.startup import wait_for_exit

    if (last := session.call_if_running("daemon.stop")) is None:
        return _STOPPED
    wait_for_exit(last["pid"])
    return _STOPPED | {"keeper_pid": last["keeper_pid"] if last["open_runs"] else None}


daemon = click.Group(
    "daemon",
    [start, stop, restart, status],
    help="Control the workspace's daemon.",
    epilog=examples("foxflow daemon status"),
)
