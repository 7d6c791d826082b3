"""Runs and their nodes."""

from datetime import datetime

from foxflow.cli.render import gates, nodes
from foxflow.model.values import Json, Object
from foxflow.terminal.console import duration, say, spending, state, table, text, value

_MOST_GATES = 10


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


def detached(viewed: Object) -> None:
    node = text(viewed["node"], "bold")
    if viewed["ended"]:
        say("The agent of ", node, f" has ended. `foxflow flow status {viewed['run']}` shows how.")
    else:
        say("Detached from ", node, ", which goes on.")


def status(run: Object) -> None:
    heading = (text(run["name"], "bold"), "  ", state(run["run_state"] or run["flow_state"]), "  ")
    say(*heading, text(f"{run['run_id'] or ''}  {spending(run['usage'])}", "dim"))
    for key, relation in (("retry_of", "A retry"), ("fork_of", "A fork")):
        if run.get(key):
            say(text(f"{relation} of {run[key]}", "dim"))
            break
    if run["reason"]:
        say(text(run["reason"], "yellow"))
    say()
    table(("NODE", "KIND", "STATE", "ATTEMPTS", "TIME", "NOTE"), map(_cells, nodes.rows(run["nodes"])))
    for gate in run["gates"][:_MOST_GATES]:
        say()
        gates.announce(run["run_id"], gate)
    if len(run["gates"]) > _MOST_GATES:
        say(text("\nMore gates are waiting; `--json` lists them.", "dim"))


def _cells(row: nodes.Row) -> tuple[Json, ...]:
    node = row.node
    time = duration(node["duration_ms"])
    return row.title, node["kind"], state(node["state"]), node["attempts"] or "", time, nodes.note(node)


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
