"""Putting a worktree's work, and nothing else, into an index. What `copy` and `setup` made is not its work."""

import hashlib
import json
import os
import stat
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import TypedDict

from foxflow.git import submodules
from foxflow.git.command import git, git_paths, nul_terminated, scratch_index
from foxflow.git.conflicts import require_finished
from foxflow.git.index import GITLINK, clear_flags, differing_files, git_directory, unusual_entries, update_index
from foxflow.model.errors import FoxflowError

_SETUP_FILE = "foxflow-setup.json"


class Made(TypedDict):
    """A file as `setup` left it. Its digest is taken again only if its stamp has changed."""

    stamp: list[int] | None
    digest: str


class Setup(TypedDict):
    """How a worktree stood once it had been set up. It is kept in the worktree's git directory."""

    tree: str
    """What had been checked out."""
    made: dict[str, Made]
    """The files that differed from that."""
    ignored: list[str]
    submodules: dict[str, str]
    """The digest of what was uncommitted in each."""


def note_setup(top: str, tree: str, ignored: Collection[str], env: Mapping[str, str]) -> None:
    """Record that whatever is there beyond `tree`, and these ignored files, was made by `copy` or `setup`."""
    with scratch_index(os.path.join(git_directory(top), "index")) as index:
        git(top, "read-tree", "--reset", tree, env=env, index=index)
        clear_flags(top, entries := unusual_entries(top, env, index), env, index)
        made = differing_files(top, env, index)
    links = [each.path for each in entries if each.mode == GITLINK]
    setup: Setup = {
        "tree": tree,
        "made": {path: {"stamp": _stamp(top, path), "digest": digest_of(top, path, env)} for path in made},
        "ignored": [path for path in _ignored(top, env) if path not in ignored],
        "submodules": {path: submodules.uncommitted_work(top, path, env) for path in links},
    }
    Path(git_directory(top), _SETUP_FILE).write_text(json.dumps(setup))


class Given:
    """The paths that `copy` and `setup` made. One that `setup` made is work once it has been changed again."""

    def __init__(self, top: str, copied: Collection[str], env: Mapping[str, str]) -> None:
        self._top, self._env, self._copied = top, env, set(copied)
        self.setup = _read_setup(top)

    def __bool__(self) -> bool:
        return bool(self._copied or self.setup["made"])

    def __contains__(self, path: str) -> bool:
        folder = path
        while folder and folder not in self._copied:
            folder = folder.rpartition("/")[0]
        if folder or not (made := self.setup["made"].get(path)):
            return bool(folder)
        stamp = _stamp(self._top, path)
        is_file = not (stamp and stat.S_ISDIR(stamp[-1]))
        return (is_file and stamp == made["stamp"]) or digest_of(self._top, path, self._env) == made["digest"]

    def take_out(self, index: str | None) -> None:
        """Undo in an index whatever was staged of these paths."""
        top, tree = self._top, self.setup["tree"]
        staged = git_paths(top, "diff-index", "--cached", "-z", tree, env=self._env, index=index)
        lines = [
            f"{fields.split()[0][1:]} {fields.split()[2]}\t{path}"
            for fields, path in zip(staged[::2], staged[1::2], strict=True)
            if path in self
        ]
        if lines:
            git(top, "update-index", "-z", "--index-info", env=self._env, index=index, stdin=nul_terminated(lines))


def stage(top: str, given: Given, base: str, env: Mapping[str, str], index: str | None = None) -> str:
    """Make an index hold the worktree's work, and return its tree. Raises ESTATE if no commit could hold that work."""
    entries = unusual_entries(top, env, index)
    require_finished(top, entries, env)
    clear_flags(top, entries, env, index)
    if links := [each.path for each in entries if each.mode == GITLINK and each.tag != "U" and each.path not in given]:
        _check_gitlinks(top, links, given.setup, base, env, index)
    work = [path for path in differing_files(top, env, index) if path not in given]
    gone = {path for path in work if path not in links and not _is_file(top, path)}
    update_index(top, ["--force-remove"], list(gone), env, index)
    if any(os.path.lexists(os.path.join(top, path, ".git")) for path in gone):  # a file has become a repository
        work = [path for path in differing_files(top, env, index) if path not in given]
    update_index(top, ["--add", "--remove", "--replace"], [path for path in work if path not in gone], env, index)
    if given:  # the node may have staged or committed them itself
        given.take_out(index)
    return git(top, "write-tree", env=env, index=index)


def ignored_work(top: str, env: Mapping[str, str]) -> list[str]:
    """Return the files and folders that git ignores, and that neither `copy` nor `setup` made."""
    given = set(_read_setup(top)["ignored"])
    return [path for path in _ignored(top, env) if path not in given and not path.endswith("__pycache__/")]


def _check_gitlinks(
    top: str, links: list[str], setup: Setup, base: str, env: Mapping[str, str], index: str | None
) -> None:
    """Raise for work in a submodule. Any other repository loses its gitlink, so that its files are staged."""
    declared = submodules.declared_paths(top, env)
    for path in links:
        if path not in declared and not submodules.recorded_commit(top, base, path, env):
            update_index(top, ["--force-remove"], [path], env, index)
        elif submodules.uncommitted_work(top, path, env) not in ("", setup["submodules"].get(path)):
            raise FoxflowError("ESTATE", f"the submodule {path} has uncommitted work", {"files": [path]})
        else:
            submodules.require_published(top, base, path, env)


def _ignored(top: str, env: Mapping[str, str]) -> list[str]:
    return git_paths(top, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory", env=env)


def _read_setup(top: str) -> Setup:
    if not (path := Path(git_directory(top), _SETUP_FILE)).exists():
        return {"tree": "HEAD", "made": {}, "ignored": [], "submodules": {}}
    setup: Setup = json.loads(path.read_text())
    return setup


def _is_file(top: str, path: str) -> bool:
    """Say whether git could add a path: it is a file or a link, and no link leads to it."""
    stamp, folder = _stamp(top, path), os.path.dirname(path)
    while folder and not os.path.islink(os.path.join(top, folder)):
        folder = os.path.dirname(folder)
    return stamp is not None and not stat.S_ISDIR(stamp[-1]) and not folder


def _stamp(top: str, path: str) -> list[int] | None:
    try:
        status = os.lstat(os.path.join(top, path))
    except (FileNotFoundError, NotADirectoryError):
        return None
    return [status.st_mtime_ns, status.st_size, status.st_mode]


def digest_of(top: str, path: str, env: Mapping[str, str]) -> str:
    """Return what git would record of a path. `git stash` and formatters write files anew without changing that."""
    whole = Path(top, path)
    if whole.is_symlink():
        return f"link {whole.readlink()}"
    if whole.is_file():
        with whole.open("rb") as file:
            return f"{whole.stat().st_mode & stat.S_IXUSR} {hashlib.file_digest(file, 'sha256').hexdigest()}"
    return git(str(whole), "rev-parse", "--revs-only", "HEAD", env=env) if (whole / ".git").exists() else ""
