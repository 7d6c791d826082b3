"""`foxflow mcp`. Its stdout is the protocol's, so it prints no envelope."""

import click

from foxflow.cli.command import examples
from foxflow.model.errors import FoxflowError, as_failure
from foxflow.model.extras import require_extra
from foxflow.model.workspace import Workspace


@click.command("mcp", epilog=examples("claude mcp add foxflow -- foxflow mcp"))
@click.option("--workspace", metavar="DIR", help="Default: $FOXFLOW_WORKSPACE, else the nearest one.")
def mcp(workspace: str | None) -> int:
    """Serve MCP on stdio, so that a coding agent can validate, start and watch flows. It cannot answer gates."""
    try:
        require_extra("mcp", "`foxflow mcp`")
        found = Workspace.find(workspace)
        from foxflow.mcp.server import serve

        serve(found)
    except (FoxflowError, OSError) as error:
        click.echo("foxflow: {code}: {message}".format_map(as_failure(error)), err=True)
        return 1
    except KeyboardInterrupt:
        return 1
    return 0
