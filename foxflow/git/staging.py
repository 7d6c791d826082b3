"""Putting a worktree's work, and nothing else, into an index. What `copy` and `setup` made is not its work."""

import json
import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TypedDict

from foxflow.git.command import git, git_paths, nul_terminated, scratch_index
from foxflow.model.errors import FoxflowError

_SETUP_FILE = "foxflow-setup.json"
_DIFFERING = ("ls-files", "-z", "--modified", "--deleted", "--others", "--exclude-standard")


class Setup(TypedDict):
    """How a worktree stood once it had been set up. It is kept in the worktree's git directory."""

    tree: str
    """What had been checked out."""
    made: dict[str, list[int] | None]
    """The stamp of each file that differed from that."""
    ignored: list[str]


def git_directory(top: str) -> str:
    """Return a worktree's own git directory. Raises if it has none, since git would then look further up."""
    if not (link := Path(top, ".git")).is_file():
        raise FoxflowError("EIO", "it is no longer a worktree")
    return os.path.join(top, os.fsdecode(link.read_bytes()).removeprefix("gitdir: ").removesuffix("\n"))


def note_setup(top: str, tree: str, ignored: Collection[str], env: Mapping[str, str]) -> None:
    """Record that whatever is there beyond `tree`, and these ignored files, was made by `copy` or `setup`."""
    with scratch_index(os.path.join(git_directory(top), "index")) as index:
        git(top, "read-tree", "--reset", tree, env=env, index=index)
        made = git_paths(top, *_DIFFERING, env=env, index=index)
    given = [path for path in _ignored(top, env) if path not in ignored]
    setup: Setup = {"tree": tree, "made": {path: _stamp(top, path) for path in made}, "ignored": given}
    Path(git_directory(top), _SETUP_FILE).write_text(json.dumps(setup))


def stage(top: str, copied: Collection[str], env: Mapping[str, str], index: str | None = None) -> None:
    """Make an index hold the worktree's work. A file that `setup` made counts once it has been changed again."""
    setup = _read_setup(top)
    untouched = {path for path, stamp in setup["made"].items() if _stamp(top, path) == stamp}

    def is_work(path: str) -> bool:
        return path not in untouched and not any(f"{path}/".startswith(f"{each}/") for each in copied)

    if conflicts := sorted({line.partition("\t")[2] for line in git_paths(top, "ls-files", "-z", "-u", env=env)}):
        raise FoxflowError("ESTATE", f"a merge was left with conflicts in {', '.join(conflicts)}", {"files": conflicts})
    paths = filter(is_work, dict.fromkeys(git_paths(top, *_DIFFERING, env=env, index=index)))
    update = ("update-index", "--add", "--remove", "--replace", "-z", "--stdin")
    git(top, *update, env=env, index=index, stdin=nul_terminated(path.removesuffix("/") for path in paths))
    if copied or untouched:  # the node may have staged or committed them itself
        staged = ("diff-index", "--cached", "--name-only", "-z", setup["tree"])
        if slipped := [path for path in git_paths(top, *staged, env=env, index=index) if not is_work(path)]:
            reset = ("--literal-pathspecs", "reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul")
            git(top, *reset, setup["tree"], env=env, index=index, stdin=nul_terminated(slipped))


def ignored_work(top: str, env: Mapping[str, str]) -> list[str]:
    """Return the files and folders that git ignores, and that neither `copy` nor `setup` made."""
    given = set(_read_setup(top)["ignored"])
    return [path for path in _ignored(top, env) if path not in given and not path.endswith("__pycache__/")]


def _ignored(top: str, env: Mapping[str, str]) -> list[str]:
    return git_paths(top, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory", env=env)


def _read_setup(top: str) -> Setup:
    if not (path := Path(git_directory(top), _SETUP_FILE)).exists():
        return {"tree": "HEAD", "made": {}, "ignored": []}
    setup: Setup = json.loads(path.read_text())
    return setup


def _stamp(top: str, path: str) -> list[int] | None:
    try:
        status = os.lstat(os.path.join(top, path))
    except (FileNotFoundError, NotADirectoryError):
        return None
    return [status.st_mtime_ns, status.st_size, status.st_mode]
