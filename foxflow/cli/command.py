"""What every command has in common: `--workspace`, `--json`, an example, and one envelope or its rendering."""

import functools
import importlib
import json
import sys
import time
from collections.abc import Callable
from typing import Any

import click

from foxflow.client.blocking import RpcClient
from foxflow.model.envelope import envelope
from foxflow.model.errors import FoxflowError, RunError, as_failure
from foxflow.model.values import Json, Object, replace_surrogates
from foxflow.model.workspace import Workspace

PRINTED = object()
"""What a command returns when it has printed all that there is to print."""


class Reporter:
    def __init__(self, command: str, *, as_json: bool) -> None:
        self.command = command
        self.for_person = sys.stdout.isatty() and not as_json

    def succeed(self, data: Json, view: str) -> None:
        if self.for_person:
            self.show(view, data)
        else:
            print_json(envelope(self.command, data, at=time.time()))

    def fail(self, error: Exception) -> None:
        data = error.data if isinstance(error, RunError) else None
        if self.for_person:
            self.show("general.error", as_failure(error))
        else:
            print_json(envelope(self.command, data, as_failure(error), at=time.time()))

    def show(self, view: str, data: Json) -> None:
        """A view is `module.function` under `render/`, which is imported only for a person: Rich is slow to load."""
        module, function = view.split(".")
        getattr(importlib.import_module(f"foxflow.cli.render.{module}"), function)(data)


class Session(RpcClient):
    """A client of the chosen workspace, and the way back to whoever ran the command."""

    def __init__(self, workspace: Workspace, reporter: Reporter) -> None:
        super().__init__(workspace)
        self.reporter = reporter

    def wait(self, run: str, **params: Json) -> Json:
        """`flow.wait`, which says so on stderr whenever the run pauses by itself."""
        return self.stream("flow.wait", lambda: {"run": run, "pauses": True, **params}, _tell_of_pause)


def pause_notice(run: Object) -> str:
    stop = f"`foxflow flow stop {run['run_id']}`"
    return f"The run is paused: {run['reason']}.\nStill waiting. Do that from another terminal, or end it with {stop}."


def _tell_of_pause(run: Object) -> None:
    click.echo(pause_notice(run), err=True)


def command(name: str, *example: str, view: str) -> Callable[[Callable[..., Json]], click.Command]:
    """The function gets a `Session` and its options, and returns the envelope's `data`."""

    def decorate(function: Callable[..., Json]) -> click.Command:
        @functools.wraps(function)
        def run(workspace: str | None, as_json: bool, **options: Any) -> int:
            path = click.get_current_context().command_path
            reporter = Reporter("/".join(path.split()[1:]), as_json=as_json)
            try:
                data = function(Session(Workspace.find(workspace), reporter), **options)
                if data is not PRINTED:
                    reporter.succeed(data, view)
            except KeyboardInterrupt:
                reporter.fail(FoxflowError("ECANCELED", "interrupted"))
            except (click.UsageError, BrokenPipeError):
                raise
            except Exception as error:
                reporter.fail(error)
            else:
                return 0
            return 1

        made = click.command(name, epilog=examples(*example))(run)
        made.params += [
            click.Option(["--workspace"], metavar="DIR", help="Default: $FOXFLOW_WORKSPACE, else the nearest one."),
            click.Option(["--json", "as_json"], is_flag=True, help="Print the envelope, even at a terminal."),
        ]
        return made

    return decorate


def examples(*lines: str) -> str:
    return "\b\nExample:\n" + "\n".join(f"  {line}" for line in lines)


def print_json(value: Json) -> None:
    print_text(json.dumps(value, ensure_ascii=False) + "\n")


def print_text(text: str) -> None:
    sys.stdout.buffer.write(replace_surrogates(text).encode())
    sys.stdout.buffer.flush()
