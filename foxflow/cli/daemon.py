"""`foxflow daemon`."""

import os

import click

from foxflow.cli.command import PRINTED, Session, command, examples, print_text
from foxflow.model.values import Json

_STOPPED = {"running": False, "pid": None, "keeper_pid": None, "socket": None, "version": None}


@command("start", "foxflow daemon start", view="daemon.status")
def start(session: Session) -> Json:
    """Start the daemon. Any command that needs it does this too."""
    session.workspace.create()
    return session.call("daemon.status")


@command("stop", "foxflow daemon stop", view="daemon.status")
def stop(session: Session) -> Json:
    """Stop the daemon and its triggers. Open runs keep their processes, and it returns when one needs it."""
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


@command("unit", "foxflow daemon unit > ~/.config/systemd/user/foxflow.service", view="general.value")
@click.option("--launchd", is_flag=True, help="Print a property list for macOS.")
def unit(session: Session, launchd: bool) -> Json:
    """Print a systemd unit that keeps the daemon, and so its triggers, running."""
    from foxflow.daemon.service_files import launchd_unit, systemd_unit

    text = (launchd_unit if launchd else systemd_unit)(session.workspace, os.environ.get("PATH", os.defpath))
    session.workspace.create()
    print_text(text)
    return PRINTED


def _stop(session: Session) -> Json:
    from foxflow.client.startup import wait_for_exit

    if (last := session.call_if_running("daemon.stop")) is None:
        return _STOPPED
    wait_for_exit(last["pid"])
    return _STOPPED | {"keeper_pid": last["keeper_pid"] if last["open_runs"] else None}


daemon = click.Group(
    "daemon",
    [start, stop, restart, status, unit],
    help="Control the workspace's daemon.",
    epilog=examples("foxflow daemon status"),
)
