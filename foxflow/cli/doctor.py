"""`foxflow doctor`."""

import os

from foxflow.cli.command import Session, command
from foxflow.model.errors import RunError
from foxflow.model.values import Json


@command("doctor", "foxflow doctor", view="doctor.report")
def doctor(session: Session) -> Json:
    """Show which agents are installed, and what is wrong with the workspace.

    Starts no daemon and changes nothing. Fails for a fault, but not for a warning.
    """
    from foxflow.daemon.doctor import examine

    report = examine(session.workspace, os.environ)
    if not (faults := [each["check"] for each in report["findings"] if each["severity"] == "fault"]):
        return report
    if session.reporter.for_person:
        session.reporter.show("doctor.report", report)
    error = RunError("ESTATE", f"there is something to repair: {', '.join(dict.fromkeys(faults))}")
    error.data = dict(report)
    raise error
