"""The systemd and launchd files that run a workspace's daemon as a service.

Both leave the keeper and its agents alone when the daemon ends, and restart the daemon only after a failure, so that
`foxflow daemon stop` still stops it.
"""

import os
import plistlib
import re
from hashlib import sha256

from foxflow.keeper.launch import module_command
from foxflow.model.errors import FoxflowError
from foxflow.model.workspace import Workspace

SUPERVISED = "--supervised"

_SYSTEMD = """\
[Unit]
Description=foxflow in {title}

[Service]
ExecStart=/bin/sh -c 'exec "$$@"' foxflow {command}
Environment={path}
KillMode=process
Restart=on-failure
RestartSec=2

[Install]
WantedBy=default.target
"""


def systemd_unit(workspace: Workspace, path: str) -> str:
    """Return a systemd user unit, with `path` as its PATH.

    It goes through a shell because systemd refuses a program whose own path has a quote or a backslash in it.
    """
    command = " ".join(_quoted(word).replace("$", "$$") for word in _command(workspace))
    return _SYSTEMD.format(title=_quoted(workspace.root), command=command, path=_quoted(f"PATH={path}"))


def launchd_unit(workspace: Workspace, path: str) -> str:
    """Return a launchd agent's property list, with `path` as its PATH."""
    job = {
        "Label": f"foxflow.{sha256(os.fsencode(workspace.root)).hexdigest()[:12]}",
        "ProgramArguments": _command(workspace),
        "EnvironmentVariables": {"PATH": path},
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "AbandonProcessGroup": True,
        "StandardErrorPath": workspace.path("daemon.log"),
    }
    try:
        return plistlib.dumps(job).decode()
    except ValueError:
        raise FoxflowError("EARG", "a property list cannot hold control characters, or bytes outside UTF-8") from None


def _command(workspace: Workspace) -> list[str]:
    return module_command("foxflow.daemon", workspace.address, SUPERVISED)


def _quoted(word: str) -> str:
    escaped = re.sub(rb'[^ -~]|["\\]', lambda found: rb"\x%02x" % found[0][0], os.fsencode(word))
    return '"' + escaped.decode().replace("%", "%%") + '"'
