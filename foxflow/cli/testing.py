"""`foxflow test`."""

import click

from foxflow.cli.command import Session, command
from foxflow.model.values import Json, Object


@command("test", "foxflow test", "foxflow test flows/review.test.yaml", view="testing.summary")
@click.argument("paths", nargs=-1, metavar="[PATH]...")
def test(session: Session, paths: tuple[str, ...]) -> Json:
    """Run the workspace's *.test.yaml files, or those at each PATH.

    Each case runs in a scratch copy of the workspace, with mocks in place of agents and gates.
    """
    from foxflow.testing.suite import run_tests

    def tell(result: Object) -> None:
        if session.reporter.for_person:
            session.reporter.show("testing.result", result)

    return run_tests(session.workspace, paths, tell)
