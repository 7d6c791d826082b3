"""Reading files and walking folders, for paths that `limits.checked_path` has checked."""

from collections.abc import Iterator
from pathlib import Path, PurePath

from foxflow.executors.skills.builtin.limits import check_size, read_chunks
from foxflow.model.errors import FoxflowError
from foxflow.model.globs import matches_glob

_STATE_FOLDERS = {".git", ".foxflow"}
_CHUNK_SIZE = 2**20


def read_file(path: Path) -> bytearray:
    """Return the bytes of a regular file that is within `limits.value_size`."""
    if not path.is_file():  # opening a FIFO would wait for a writer
        raise FoxflowError(
            "EARG", f"{path} is {'a folder' if path.is_dir() else 'a pipe, socket or device'}, not a file"
        )
    check_size(path.stat().st_size, str(path))
    with path.open("rb") as file:
        return read_chunks(iter(lambda: file.read(_CHUNK_SIZE), b""), str(path))


def walk(root: Path, glob: str, *, recursive: bool, hidden: bool) -> Iterator[Path]:
    """Yield the paths in `root` that match `glob`, in no order. Symlinks are not followed, so the walk stays inside.

    A glob without a `/` is about names. One with a `/` is about paths from `root`, and so is always recursive.
    """
    pattern = PurePath(glob).parts if "/" in glob else ("**", glob)
    recursive = recursive or "/" in glob
    folders = [root]
    while folders:
        for path in folders.pop().iterdir():
            if (path.name.startswith(".") and not hidden) or (recursive and path.name in _STATE_FOLDERS):
                continue
            if recursive and not path.is_symlink() and path.is_dir():
                folders.append(path)
            if matches_glob(path.parts[len(root.parts) :], pattern):
                yield path
