"""Running a program for a tool or a hook. One that is cut short is ended with its whole process group."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import NamedTemporaryFile

from pydantic_ai.workspaces import CommandResult, LocalWorkspaceBackend, WorkspaceError, WorkspaceTimeoutError

from foxflow.model.durations import format_duration
from foxflow.model.errors import FoxflowError

_WITH_STDIN = ("/bin/sh", "-c", 'exec "$@" < "$0"')


async def run_program(
    argv: Sequence[str], cwd: Path, timeout: float, *, stdin: str = "", env: Mapping[str, str] | None = None
) -> CommandResult:
    backend = LocalWorkspaceBackend(cwd, env={**os.environ, **(env or {})})
    with NamedTemporaryFile("w", encoding="utf-8", errors="replace") as file:
        file.write(stdin)
        file.flush()
        try:
            return await backend.run([*_WITH_STDIN, file.name, *argv], timeout=timeout)
        except WorkspaceTimeoutError as error:
            message = f"it was stopped after {format_duration(timeout)}\n{error.stdout}{error.stderr}"
            raise FoxflowError("ETIMEOUT", message.strip()) from None
        except WorkspaceError as error:
            raise FoxflowError("EEXEC", str(error)) from None
