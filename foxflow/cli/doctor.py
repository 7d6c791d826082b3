"""`foxflow doctor`."""

import os
from typing import TYPE_CHECKING

from foxflow.cli import render
from foxflow.cli.command import CommandClient, command
from foxflow.model.errors import RunError

if TYPE_CHECKING:
    from foxflow.daemon.doctor import DoctorReport


@command("doctor", "foxflow doctor", view=lambda: render.doctor.report)
def doctor(client: CommandClient) -> "DoctorReport":
    """Show which agents are installed, and what is wrong with the workspace.

    Starts no daemon and changes nothing. Fails for a fault, but not for a warning.
    """
    from foxflow.daemon.doctor import examine

    report = examine(client.workspace, os.environ)
    if not (faults := [each["check"] for each in report["findings"] if each["severity"] == "fault"]):
        return report
    if client.printer.for_person:
        render.doctor.report(report)
    error = RunError("ESTATE", f"there is something to repair: {', '.join(dict.fromkeys(faults))}")
    error.data = dict(report)
    raise error
