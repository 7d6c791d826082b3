"""Optional packages. The `foxflow` on PyPI is someone else's, so an extra is never installed by that name."""

import shlex
import sys
from importlib.util import find_spec

from foxflow.model.errors import FoxflowError

_PACKAGES = {"agent": "pydantic_ai", "cluster": "temporalio"}
"""Any other extra's package has the extra's own name."""


def missing_extra_message(name: str, needed_by: str) -> str | None:
    """How to install it, unless it is there. Its package is looked for, and not imported."""
    if find_spec(_PACKAGES.get(name, name)):
        return None
    install = shlex.join([sys.executable, "-m", "pip", "install", f"/path/to/foxflow[{name}]"])
    return f"{needed_by} needs the `{name}` extra; run `{install}`, or 'foxflow[{name}] @ git+URL' in place of the path"


def require_extra(name: str, needed_by: str) -> None:
    if lack := missing_extra_message(name, needed_by):
        raise FoxflowError("ENOTFOUND", lack)
