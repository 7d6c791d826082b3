"""A copy of a workspace, with a repository of its own, from which no path or remote leads back."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from foxflow.git.command import git
from foxflow.model.errors import FoxflowError
from foxflow.testing.listing import checkout_of, files_in

_GIT_SETTINGS = {
    "core.bare": "false",
    "user.name": "foxflow",
    "user.email": "foxflow@localhost",
    "commit.gpgSign": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "core.fsmonitor": "false",
}
"""A commit works on a machine with no identity, and git leaves nothing running."""


@dataclass(frozen=True)
class Scratch:
    original: Path
    """The workspace, or all of the checkout that it is in."""
    top: Path

    def place_of(self, path: Path) -> Path:
        if not path.is_relative_to(self.original):
            raise FoxflowError("EARG", f"{path} is outside {self.original}, which is all that a test has a copy of")
        return self.top / path.relative_to(self.original)

    def bring(self, path: Path) -> None:
        copy = self.place_of(path)
        copy.parent.mkdir(parents=True, exist_ok=True)
        if path.is_symlink():
            copy.symlink_to(self._target_for(path))
        else:
            shutil.copy2(path, copy)

    def write(self, path: Path, text: str) -> None:
        copy = Path(os.path.realpath(self.place_of(path)))
        if not copy.is_relative_to(self.top):
            raise FoxflowError("EARG", f"{path} is a link out of the workspace, so a test cannot write it")
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(text, "utf-8")

    def _target_for(self, link: Path) -> Path:
        """A link into the original leads into the copy, and any other to where it led before."""
        written = link.readlink()
        from_top = Path(os.path.normpath(link.parent.relative_to(self.original) / written))
        if not from_top.is_absolute() and ".." not in from_top.parts:
            return written
        target = Path(os.path.realpath(link))
        return self.place_of(target) if target.is_relative_to(self.original) else target


@contextmanager
def scratch_copy(workspace: Path, needed: Iterable[Path], checkpoint: Callable[[], None]) -> Iterator[Scratch]:
    """`needed` is copied even if git ignores it. `checkpoint` may raise, to end a long copy."""
    checkout = checkout_of(workspace)
    original = checkout or workspace
    files = dict.fromkeys([*files_in(original), *needed])
    with tempfile.TemporaryDirectory(prefix="foxflow-test-") as directory:
        scratch = Scratch(original, Path(directory).resolve() / (original.name or "workspace"))
        scratch.place_of(workspace).mkdir(parents=True)
        for path in files:
            checkpoint()
            scratch.bring(path)
        if checkout:
            _copy_repository(str(checkout), str(scratch.top))
        yield scratch


def _copy_repository(checkout: str, top: str) -> None:
    """The same refs, HEAD and index. Objects are only borrowed, since git never writes to an alternate."""
    own = os.path.join(top, ".git")
    git(top, "clone", "--quiet", "--mirror", "--shared", "--origin", "origin", "--", checkout, own)
    git(own, "config", "--remove-section", "remote.origin")
    for key, value in _GIT_SETTINGS.items():
        git(top, "config", "--file", os.path.join(own, "config"), key, value)
    if branch := git(checkout, "branch", "--show-current"):
        git(top, "symbolic-ref", "HEAD", f"refs/heads/{branch}")
    else:
        git(top, "update-ref", "--no-deref", "HEAD", git(checkout, "rev-parse", "HEAD"))
    theirs = Path(git(checkout, "rev-parse", "--absolute-git-dir"))
    for index in (*theirs.glob("index"), *theirs.glob("sharedindex.*")):
        shutil.copy(index, own)
    git(top, "update-index", "-q", "--unmerged", "--ignore-missing", "--refresh")
