"""Reading files and walking folders, for paths that `bounds.locate` has admitted."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path, PurePath

from foxflow.executors.skills.builtin.bounds import gather, hold_size
from foxflow.model.errors import FoxflowError

_STATE_FOLDERS = {".git", ".foxflow"}
_CHUNK = 2**20


def read_file(path: Path) -> bytearray:
    if not path.is_file():  # opening a FIFO would wait for a writer
        raise FoxflowError(
            "EARG", f"{path} is {'a folder' if path.is_dir() else 'a pipe, socket or device'}, not a file"
        )
    hold_size(path.stat().st_size, str(path))
    with path.open("rb") as file:
        return gather(iter(lambda: file.read(_CHUNK), b""), str(path))


def walk(root: Path, glob: str, *, recursive: bool, hidden: bool) -> Iterator[Path]:
    """What is in `root` and matches `glob`, in no order. Symlinks are not followed, so the walk stays inside.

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
            if _matches(path.parts[len(root.parts) :], pattern):
                yield path


def _matches(names: Sequence[str], pattern: Sequence[str]) -> bool:
    """`PurePath.full_match`, which Python has only from 3.13."""
    consumed = {0}
    for part in pattern:
        if part == "**" and consumed:
            consumed = set(range(min(consumed), len(names) + 1))
        else:
            consumed = {count + 1 for count in consumed if count < len(names) and fnmatchcase(names[count], part)}
    return len(names) in consumed
