"""The commands that print a document for another program to read."""

import json
import os

import click

from foxflow.cli.command import PRINTED, Session, command, print_text
from foxflow.model.values import Json

_FLOW_FILE_SUFFIXES = (".yaml", ".yml", ".json")


@command("graph", "foxflow flow graph review.yaml --format dot | dot -Tsvg > review.svg", view="general.value")
@click.argument("flow")
@click.option("--format", "notation", type=click.Choice(["mermaid", "dot"]), default="mermaid", show_default=True)
def graph(session: Session, flow: str, notation: str) -> Json:
    """Print a flow as a diagram. FLOW may also be a flow file, which is not stored."""
    looks_like_file = flow.lower().endswith(_FLOW_FILE_SUFFIXES) or os.sep in flow
    if looks_like_file and (os.path.isfile(flow) or not session.workspace.exists):
        from foxflow.daemon.foreground import draw_in_process

        print_text(draw_in_process(session.workspace, flow, notation))
    else:
        print_text(session.call("flow.graph", flow=flow, format=notation)["text"])
    return PRINTED


@command("schema", "foxflow schema > flow.schema.json", view="general.value")
def schema(session: Session) -> Json:
    """Print the JSON Schema of flow files, for editors."""
    from foxflow.engine.planning.file_schema import file_schema

    print_text(json.dumps(file_schema(), indent=2, ensure_ascii=False) + "\n")
    return PRINTED
