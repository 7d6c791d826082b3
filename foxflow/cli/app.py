"""The tree of commands, and usage errors as envelopes."""

import os
import sys

import click

from foxflow import __version__
from foxflow.cli import daemon, doctor, documents, editing, files, gc, init, inspecting, running, skills, terminals
from foxflow.cli.command import Reporter, examples
from foxflow.model.errors import FoxflowError


@click.group(
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    epilog=examples("foxflow flow create --name review", "foxflow flow start review --wait"),
)
@click.version_option(__version__, message="foxflow %(version)s")
def foxflow() -> None:
    """Run graphs of coding agents, and never lose their work."""


@foxflow.group(epilog=examples("foxflow flow list", "foxflow flow logs review --follow"))
def flow() -> None:
    """Build, run and inspect flows.

    FLOW is a flow's name or id. RUN is a run's id, or a FLOW, meaning its latest run.
    """


for _command in (
    *editing.COMMANDS,
    *running.COMMANDS,
    *inspecting.COMMANDS,
    *terminals.COMMANDS,
    files.apply,
    files.export,
    documents.graph,
):
    flow.add_command(_command)
for _command in (
    init.init,
    files.run,
    files.validate,
    documents.schema,
    gc.gc,
    daemon.daemon,
    skills.skill,
    doctor.doctor,
):
    foxflow.add_command(_command)


def main() -> None:
    try:
        status = _dispatch()
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the exit would try to flush again
        status = 1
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
