"""`foxflow agent`."""

import sys
from pathlib import Path

import click

from foxflow import __version__
from foxflow.cli.command import PRINTED, CommandClient, command
from foxflow.cli.options import JSON_HELP, read_json
from foxflow.model.extras import require_extra
from foxflow.model.values import Json, replace_surrogates

_COUNT = click.IntRange(min=1)


@command("agent", 'foxflow agent --model ollama:qwen3-coder --allow pytest "Fix the failing test."')
@click.argument("prompt", required=False)
@click.option(
    "--model", metavar="NAME", help="PROVIDER:NAME, or a name at $OPENAI_BASE_URL. Default: agents.fox.model."
)
@click.option("--permissions", type=click.Choice(["read", "edit", "full"]), help="Default: edit.")
@click.option("--allow", multiple=True, metavar="PREFIX", help="A command that it may run. Repeatable.")
@click.option("--approval", type=click.Choice(["ask", "deny"]), help="For other calls. Default: ask, at a terminal.")
@click.option("--sandbox", is_flag=True, help="Run its commands under bubblewrap.")
@click.option("--tools", metavar="A,B", help="Offer only these tools.")
@click.option("--before-tool", metavar="COMMAND", help="A hook that can refuse each call.")
@click.option("--after-tool", metavar="COMMAND", help="A hook that sees each call's output.")
@click.option("--context/--no-context", default=True, help="Read AGENTS.md, else CLAUDE.md. Default: do.")
@click.option("--context-window", type=_COUNT, metavar="TOKENS", help="Default: the model's, else 128,000.")
@click.option("--max-turns", type=_COUNT, metavar="N", help="Requests to the model for each prompt. Default: 200.")
@click.option("--schema", metavar="JSON", help=f"A JSON Schema for its result: {JSON_HELP}")
@click.option("--resume", metavar="ID", help="Continue this session.")
@click.option("--assignment", type=click.Path(exists=True, dir_okay=False, path_type=Path), hidden=True)
@click.option("--events", is_flag=True, hidden=True)
@click.version_option(__version__, message="%(version)s", hidden=True)
def agent(client: CommandClient, prompt: str | None, assignment: Path | None, events: bool, **options: Json) -> Json:
    """Work with fox, the built-in coding agent. Away from a terminal it takes one turn, on PROMPT and stdin."""
    require_extra("agent", "fox")
    from foxflow.fox.chat import assignments

    workspace, interactive = client.workspace, client.printer.for_person and sys.stdin.isatty() and not events
    if assignment:
        loaded = assignments.read_assignment(assignment)
    else:
        schema = options["schema"] and read_json("--schema", options["schema"], workspace)
        loaded = assignments.make_assignment(options | {"schema": schema}, workspace, interactive=interactive)
    from foxflow.fox.chat import modes  # it takes seconds to import, so a mistaken option is reported first

    if interactive:
        modes.run_chat(loaded, workspace, prompt and replace_surrogates(prompt))
        return PRINTED
    piped = "" if prompt and sys.stdin.isatty() else sys.stdin.buffer.read().decode("utf-8", "replace")
    prompt = "\n\n".join(filter(None, [replace_surrogates(prompt or ""), piped]))
    if not prompt.strip():
        raise click.UsageError("Give a PROMPT, as an argument or on stdin.")
    if assignment and events:
        modes.run_for_engine(loaded, workspace, prompt, assignment.parent)
        return PRINTED
    return modes.run_once(loaded, workspace, prompt, shown=client.printer.for_person) or PRINTED
