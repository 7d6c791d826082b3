"""What a built-in skill may reach, and how much it may read. The engine sets both in the environment."""

import os
from collections.abc import Iterable
from pathlib import Path

from foxflow.model.errors import FoxflowError, suggest

_DEFAULT_SIZE = 64 * 2**20


def locate(written: str) -> Path:
    """The path, once it is known to exist and, with symlinks resolved, to be inside the workspace."""
    if not written or "\0" in written:
        raise FoxflowError("EARG", f"{written!r} is not a path")
    path = Path(written)
    workspace = Path(os.environ.get("FOXFLOW_WORKSPACE", ".")).resolve()

    def inside(place: Path) -> bool:
        return Path(os.path.realpath(place)).is_relative_to(workspace)

    if not inside(path):
        raise FoxflowError("EPOLICY", f"{written!r} leads outside the workspace {workspace}")
    if not path.exists():
        beside = os.listdir(path.parent) if path.parent.is_dir() and inside(path.parent) else []
        raise FoxflowError("ENOTFOUND", f"there is no file or folder {written!r}{suggest(path.name, beside)}")
    return path


def hold_size(size: int, what: str) -> None:
    if size > (limit := int(os.environ.get("FOXFLOW_VALUE_SIZE", _DEFAULT_SIZE))):
        raise FoxflowError("ELIMIT", f"{what} is over the {limit:,} bytes of limits.value_size")


def gather(chunks: Iterable[bytes], what: str) -> bytearray:
    """All the bytes, or `ELIMIT` as soon as there are too many."""
    content = bytearray()
    for chunk in chunks:
        content += chunk
        hold_size(len(content), what)
    return content
