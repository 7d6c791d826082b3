"""The engine inside the caller's process."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from foxflow.daemon.foreground import serve_in_process
from foxflow.executors.skills.function import ensure_not_importing
from foxflow.sdk.client import Client
from foxflow.sdk.request import translated_errors


@contextmanager
def embedded(
    workspace: str | os.PathLike[str] | None = None, *, env: Mapping[str, str] | None = None
) -> Iterator[Client]:
    """Serve a workspace on a thread for the length of the block. Raises `EALREADY` beside a daemon.

    Runs that are open when it ends keep their processes, and a daemon takes them over.
    """
    ensure_not_importing()
    client = Client(workspace, env=env)
    with translated_errors():
        client._workspace.create()
    with serve_in_process(client._workspace):
        yield client
