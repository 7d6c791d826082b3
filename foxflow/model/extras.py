"""Optional packages. The `foxflow` on PyPI is someone else's, so an extra is never installed by that name."""

import shlex
import sys
from importlib.util import find_spec

from foxflow.model.errors import FoxflowError


def require_extra(name: str, needed_by: str) -> None:
    """The extra's package has the same name. It is looked for, and not imported."""
    if find_spec(name) is None:
        install = shlex.join([sys.executable, "-m", "pip", "install", f"/path/to/foxflow[{name}]"])
        source = f"or 'foxflow[{name}] @ git+URL' in place of the path"
        raise FoxflowError("ENOTFOUND", f"{needed_by} needs the `{name}` extra; run `{install}`, {source}")
