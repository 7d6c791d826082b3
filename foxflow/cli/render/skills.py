"""Skills."""

from foxflow.model.values import Object
from foxflow.terminal.console import brief, error, table


def listing(data: Object) -> None:
    rows = ((skill["name"], skill["source"], brief(skill["description"], 200)) for skill in data["skills"])
    table(("NAME", "SOURCE", "DESCRIPTION"), rows)
    for broken in data["broken"]:
        error(broken)
