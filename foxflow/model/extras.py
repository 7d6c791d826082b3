"""Checking for optional packages. The `foxflow` on PyPI is someone else's, so no message installs that name."""

import shlex
import sys
from importlib.util import find_spec

from foxflow.model.errors import FoxflowError

_PACKAGES = {"agent": "pydantic_ai", "cluster": "temporalio"}
"""The package that each extra installs, where it does not have the extra's own name."""


def missing_extra_message(name: str, needed_by: str) -> str | None:
    """Return a message that says how to install the extra, or None if it is installed. Nothing is imported."""
    if find_spec(_PACKAGES.get(name, name)):
        return None
    install = shlex.join([sys.executable, "-m", "pip", "install", f"/path/to/foxflow[{name}]"])
    return f"{needed_by} needs the `{name}` extra; run `{install}`, or 'foxflow[{name}] @ git+URL' in place of the path"


def require_extra(name: str, needed_by: str) -> None:
    """Raise `ENOTFOUND` unless the extra is installed."""
    if message := missing_extra_message(name, needed_by):
        raise FoxflowError("ENOTFOUND", message)
