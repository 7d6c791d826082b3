"""Has a Python that starts in a worktree import the worktree's code, wherever it would import another checkout's.

Python runs this once it has read its `.pth` files, so it holds for any environment, however that was chosen. It runs in
the user's interpreter, which may be an old one without foxflow, and it imports nothing that is not loaded already.
"""

import os
import sys


class _Checkouts:
    """A worktree, and the other checkouts of its repository: the user's own, and foxflow's other worktrees."""

    def __init__(self, top: str, workspace: str) -> None:
        self._top = os.path.realpath(top)
        self._worktrees = os.path.dirname(os.path.dirname(self._top))
        own = workspace
        while not os.path.lexists(os.path.join(own, ".git")) and own != os.path.dirname(own):
            own = os.path.dirname(own)
        self._own = own

    def folder(self, path: str) -> str:
        """Return the worktree's version of a folder. One that it lacks, as it does those that git ignores, stays."""
        moved = self._moved(path)
        return moved if os.path.exists(moved) else path

    def module(self, path: str) -> str:
        """Return where the worktree has a module or a package, or would if that had not been deleted."""
        moved = self._moved(path)
        return moved if os.path.isdir(os.path.dirname(moved)) else path

    def _moved(self, path: str) -> str:
        real = os.path.realpath(path)
        if not os.path.isabs(path) or "site-packages" in real.split(os.sep) or real.startswith(_standard_library()):
            return path
        if real.startswith(self._worktrees + os.sep):
            return os.path.join(self._top, *os.path.relpath(real, self._worktrees).split(os.sep)[2:])
        if (real + os.sep).startswith(self._own + os.sep):
            return self._top + real[len(self._own) :]
        return path


def _standard_library() -> str:
    return os.path.realpath(os.path.dirname(os.__file__))


def _is_foxflow() -> bool:
    """Say whether this is one of foxflow's own programs, which have to work whatever an agent does to the project."""
    arguments = [*getattr(sys, "orig_argv", ())[1:4], "", "", ""]
    is_module = arguments[:2] == ["-P", "-m"] and arguments[2].partition(".")[0] == "foxflow"
    return is_module or os.path.basename(arguments[0]) == "foxflow"


def _redirect(checkouts: _Checkouts) -> None:
    sys.path[:] = map(checkouts.folder, sys.path)
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable___"):  # a finder that setuptools has written
            mapping = getattr(module, "MAPPING", {})
            mapping.update({package: checkouts.module(path) for package, path in mapping.items()})
            for folders in getattr(module, "NAMESPACES", {}).values():
                folders[:] = map(checkouts.module, folders)
        elif name == "editables.redirector":  # that of hatchling and pdm
            mapping = module.RedirectingFinder._redirections
            mapping.update({package: checkouts.module(path) for package, path in mapping.items()})


def _run_hidden_module() -> None:
    """Run the `sitecustomize` that this one stands in front of, if there is one."""
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this)


if __name__ == "sitecustomize":
    sys.path[:] = [path for path in sys.path if path != os.path.dirname(__file__)]
    if "FOXFLOW_CHECKOUTS" in os.environ and not _is_foxflow():
        _redirect(_Checkouts(*os.environ["FOXFLOW_CHECKOUTS"].split("\n", 1)))
    _run_hidden_module()
