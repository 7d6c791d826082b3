"""The commands that build a flow."""

import os

import click

from foxflow.cli.command import Session, command
from foxflow.cli.options import JSON_HELP, read_json
from foxflow.model.values import Json


@command("create", 'foxflow flow create --name review --description "Review the last commit"', view="flows.created")
@click.option("--name", required=True)
@click.option("--description", default="")
@click.option("--max-parallel", type=int, metavar="N", help="Processes at once in a run.  [default: 8]")
def create(session: Session, **options: Json) -> Json:
    """Create an empty flow."""
    session.workspace.create()
    return session.call("flow.create", **options)


@command(
    "add-node",
    """foxflow flow add-node review --label reviewer --kind agent --config '{"prompt": "Review HEAD."}'""",
    view="flows.node_added",
)
@click.argument("flow")
@click.option("--label", required=True, help="Unique in the flow; no '.' or '/'.")
@click.option("--kind", required=True, help="agent, exec, flow, gate, skill, transform or wait.")
@click.option("--config", default="{}", metavar="JSON", help=JSON_HELP)
def add_node(session: Session, config: str, **options: Json) -> Json:
    """Add a node. Its config is checked now."""
    settings = read_json("--config", config, session.workspace)
    return session.call("flow.add_node", config=settings, env=dict(os.environ), **options)


@command(
    "add-edge",
    "foxflow flow add-edge review --from reviewer --to report --condition 'data.findings | length > 0'",
    view="flows.edge_added",
)
@click.argument("flow")
@click.option("--from", required=True, metavar="NODE")
@click.option("--to", required=True, metavar="NODE")
@click.option("--trigger", default="ok", help="ok, error or always.  [default: ok]")
@click.option("--condition", metavar="EXPR", help="Deliver only if this holds for the source's result, `data`.")
@click.option("--transform", metavar="NAME", help="Change the data on its way.")
@click.option("--transform-config", metavar="JSON", help=JSON_HELP)
def add_edge(session: Session, transform_config: str | None, **options: Json) -> Json:
    """Connect two nodes."""
    if transform_config is not None:
        options["transform_config"] = read_json("--transform-config", transform_config, session.workspace)
    return session.call("flow.add_edge", **options)


@command("remove-node", "foxflow flow remove-node review --node report", view="flows.node_removed")
@click.argument("flow")
@click.option("--node", required=True, metavar="NODE")
def remove_node(session: Session, **options: Json) -> Json:
    """Remove a node and its edges."""
    return session.call("flow.remove_node", **options)


@command("remove-edge", "foxflow flow remove-edge review --edge 01JGZ3N8Q0V5T2K7M4X9C6B1AD", view="flows.edge_removed")
@click.argument("flow")
@click.option("--edge", required=True, metavar="ID", help="As `flow show` lists it.")
def remove_edge(session: Session, **options: Json) -> Json:
    """Remove an edge."""
    return session.call("flow.remove_edge", **options)


@command("delete", "foxflow flow delete review", view="flows.deleted")
@click.argument("flow")
def delete(session: Session, flow: str) -> Json:
    """Delete a flow, with all of its runs."""
    return session.call("flow.delete", flow=flow)
