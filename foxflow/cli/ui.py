"""`foxflow ui`."""

import time
from importlib.util import find_spec

import click

from foxflow.cli.command import PRINTED, Session, command, print_json, print_text
from foxflow.model.envelope import envelope
from foxflow.model.errors import FoxflowError
from foxflow.model.values import Json

_EXTRA = ("grandalf", "starlette", "uvicorn")


@command("ui", "foxflow ui --port 8470 --no-open", view="")
@click.option("--port", type=click.IntRange(0, 65535), default=0, metavar="N", help="Default: any that is free.")
@click.option("--no-open", is_flag=True, help="Print the URL, and open no browser.")
def ui(session: Session, port: int, no_open: bool) -> Json:
    """Serve a page on this machine to watch and steer runs, until Ctrl-C."""
    if not all(map(find_spec, _EXTRA)):
        ways = "`pip install '/path/to/foxflow[web]'`, or `pip install 'foxflow[web] @ git+URL'`"
        raise FoxflowError("ENOTFOUND", f"the page needs foxflow's `web` extra; install it with {ways}")
    from foxflow.web.server import serve

    def announce(url: str) -> None:
        if session.reporter.for_person:
            print_text(f"{url}\nWhoever has this URL can start your flows. Ctrl-C ends the page, and no run.\n")
        else:
            print_json(envelope("ui", {"url": url}, at=time.time()))

    session.call("daemon.status")  # a workspace that cannot be served is better reported here than on the page
    serve(session.workspace, port, announce, open_browser=not no_open)
    return PRINTED
