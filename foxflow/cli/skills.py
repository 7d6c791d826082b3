"""`foxflow skill`."""

import os

import click

from foxflow.cli.command import Session, command, examples
from foxflow.cli.options import JSON_HELP, read_json
from foxflow.model.values import Json


@command("list", "foxflow skill list", view="skills.listing")
def list_skills(session: Session) -> Json:
    """List the built-in skills, and those of the workspace, the home directory and plug-ins."""
    from foxflow.executors.skills.catalog import describe_skills

    return describe_skills(session.workspace.root, os.environ)


@command("run", """foxflow skill run fs/read --input '{"path": "README.md"}'""", view="general.value")
@click.argument("name")
@click.option("--input", "given", default="{}", metavar="JSON", help=JSON_HELP)
def run(session: Session, name: str, given: str) -> Json:
    """Run one skill, and show its result."""
    value = read_json("--input", given, session.workspace)
    session.workspace.create()
    return session.call("skill.run", name=name, input=value, env=dict(os.environ))


skill = click.Group("skill", [list_skills, run], help="List and run skills.", epilog=examples("foxflow skill list"))
