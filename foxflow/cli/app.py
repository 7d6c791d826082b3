"""The tree of commands, and usage errors as envelopes."""

import gc
import os
import sys

import click

from foxflow import __version__
from foxflow.cli.catalog import Catalog
from foxflow.cli.command import Reporter, examples
from foxflow.model.errors import FoxflowError

flow = click.Group(
    "flow",
    Catalog(
        {
            "create": "editing.create",
            "add-node": "editing.add_node",
            "add-edge": "editing.add_edge",
            "remove-node": "editing.remove_node",
            "remove-edge": "editing.remove_edge",
            "delete": "editing.delete",
            "start": "running.start",
            "retry": "reusing.retry",
            "fork": "reusing.fork",
            "pause": "running.pause",
            "stop": "running.stop",
            "output": "running.output",
            "answer": "running.answer",
            "list": "inspecting.list_flows",
            "show": "inspecting.show",
            "status": "inspecting.status",
            "wait": "inspecting.wait",
            "result": "inspecting.result",
            "runs": "inspecting.runs",
            "diff": "inspecting.diff",
            "cost": "inspecting.cost",
            "logs": "inspecting.logs",
            "attach": "terminals.attach",
            "screen": "terminals.screen",
            "apply": "files.apply",
            "export": "files.export",
            "graph": "documents.graph",
        }
    ),
    help="Build, run and inspect flows.\n\n"
    "FLOW is a flow's name or id. RUN is a run's id, or a FLOW, meaning its latest run.",
    epilog=examples("foxflow flow list", "foxflow flow logs review --follow"),
)


@click.group(
    commands=Catalog(
        {
            "flow": "app.flow",
            "init": "init.init",
            "run": "files.run",
            "agent": "agent.agent",
            "validate": "files.validate",
            "test": "testing.test",
            "schema": "documents.schema",
            "ui": "ui.ui",
            "gc": "gc.gc",
            "daemon": "daemon.daemon",
            "worker": "worker.worker",
            "event": "event.event",
            "trigger": "triggers.trigger",
            "skill": "skills.skill",
            "mcp": "mcp.mcp",
            "doctor": "doctor.doctor",
        }
    ),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    epilog=examples("foxflow init", "foxflow run starter.yaml"),
)
@click.version_option(__version__, message="foxflow %(version)s", help="Show the version and exit.")
def foxflow() -> None:
    """Run graphs of coding agents, and never lose their work."""


def main() -> None:
    try:
        status = _dispatch()
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the exit would try to flush again
        status = 1
    gc.freeze()  # collecting on the way out takes longer than the request did
    sys.exit(status)


def _dispatch() -> int:
    try:
        return foxflow.main(prog_name="foxflow", standalone_mode=False) or 0
    except click.UsageError as error:
        path = error.ctx.command_path if error.ctx else "foxflow"
        reporter = Reporter("/".join(path.split()[1:]) or "foxflow", as_json="--json" in sys.argv)
        asked_nothing = isinstance(error, click.exceptions.NoArgsIsHelpError)
        if asked_nothing and reporter.for_person:
            error.show()
        else:
            message = "Missing command." if asked_nothing else error.format_message()
            reporter.fail(FoxflowError("EARG", f"{message} See `{path} --help`."))
        return 2
