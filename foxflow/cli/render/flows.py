"""Flows and their definitions."""

from foxflow.cli.render import triggers
from foxflow.model.values import Object
from foxflow.terminal.console import brief, say, state, table, text


def created(flow: Object) -> None:
    say("Created the flow ", text(flow["name"], "bold"), f" in {flow['workspace']}")


def applied(flow: Object) -> None:
    say("The flow ", text(flow["name"], "bold"), " is stored." if flow["changed"] else " is unchanged.")
    if flow["triggers"]:
        triggers.listing(flow)


def validated(data: Object) -> None:
    for file in data["files"]:
        say(text(file["file"], "bold"), " is valid")


def node_added(node: Object) -> None:
    say(f"Added the {node['kind']} node ", text(node["label"], "bold"))


def edge_added(edge: Object) -> None:
    say("Connected ", text(edge["from"], "bold"), " → ", text(edge["to"], "bold"))


def node_removed(node: Object) -> None:
    say("Removed the node ", text(node["label"], "bold"), " and its edges")


def edge_removed(edge: Object) -> None:
    say(f"Removed the edge {edge['edge_id']}")


def deleted(flow: Object) -> None:
    say("Deleted the flow ", text(flow["name"], "bold"), " and its runs")


def listing(data: Object) -> None:
    if not data["flows"]:
        say("No flows yet. Make one with `foxflow flow create --name NAME`.")
        return
    rows = ((flow["name"], state(flow["state"]), flow["id"], brief(flow["description"])) for flow in data["flows"])
    table(("NAME", "STATE", "ID", "DESCRIPTION"), rows)


def definition(flow: Object) -> None:
    say(text(flow["name"], "bold"), "  ", state(flow["state"]), "  ", text(flow["description"], "dim"), "\n")
    table(("NODE", "KIND", "CONFIG"), ((n["label"], n["kind"], brief(n["config"], 300)) for n in flow["nodes"]))
    if flow["edges"]:
        say()
        columns = ("from", "to", "trigger", "condition", "transform", "id")
        table(map(str.upper, columns), ([edge[column] for column in columns] for edge in flow["edges"]))
