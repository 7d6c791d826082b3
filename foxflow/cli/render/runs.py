"""Runs and their nodes."""

from datetime import datetime

from rich.text import Text

from foxflow.cli.render.console import brief, duration, say, spending, state, table, text, value
from foxflow.model.values import Object


def started(run: Object) -> None:
    if "run_state" in run:
        ended(run)
    else:
        say(f"Running as {run['run_id']}. Follow it with `foxflow flow logs {run['run_id']} --follow`.")


def ended(run: Object) -> None:
    say(f"Run {run['run_id']} ", state(run["run_state"]), "  ", text(spending(run["usage"]), "dim"))
    if run["output"] is not None:
        value(run["output"])


def paused(flow: Object) -> None:
    say(f"Paused {', '.join(flow['run_ids'])}. What is running goes on; `foxflow flow start` resumes.")


def stopped(flow: Object) -> None:
    say(f"Stopped {', '.join(flow['run_ids'])}")


def pushed(push: Object) -> None:
    say("The result is stored.")


def answered(answer: Object) -> None:
    say("Approved " if answer["approved"] else "Rejected ", text(answer["node"], "bold"))


def status(run: Object) -> None:
    heading = (text(run["name"], "bold"), "  ", state(run["run_state"] or run["flow_state"]), "  ")
    say(*heading, text(f"{run['run_id'] or ''}  {spending(run['usage'])}", "dim"))
    if run["reason"]:
        say(text(run["reason"], "yellow"))
    say()
    rows = (
        (
            node["label"],
            node["kind"],
            state(node["state"]),
            node["attempts"] or "",
            duration(node["duration_ms"]),
            note(node),
        )
        for node in run["nodes"]
    )
    table(("NODE", "KIND", "STATE", "ATTEMPTS", "TIME", "NOTE"), rows)


def note(node: Object) -> Text:
    if error := node["error"]:
        return brief(f"{error['code']} {error['message']}", 200, "red" if node["state"] == "errored" else "dim")
    return text(node["reason"], "dim")


def listing(data: Object) -> None:
    if not data["runs"]:
        say("No runs yet.")
        return
    rows = (
        (
            run["run_id"],
            run["name"],
            state(run["run_state"]),
            local_time(run["started_at"]),
            duration(run["duration_ms"]),
        )
        for run in data["runs"]
    )
    table(("RUN", "FLOW", "STATE", "STARTED", "TIME"), rows)


def local_time(timestamp: str, pattern: str = "%Y-%m-%d %H:%M:%S") -> str:
    return datetime.fromisoformat(timestamp).astimezone().strftime(pattern)
