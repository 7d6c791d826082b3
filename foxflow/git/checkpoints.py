"""Recording what a worktree holds, and carrying a change from one such record over to another.

None of this touches a branch or takes a lock, but for `put_files`. Each function can be repeated after a crash.
"""

import os
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress

from foxflow.git.command import FOXFLOW_IDENTITY, git, git_paths, nul_terminated, scratch_index
from foxflow.git.index import git_directory
from foxflow.git.other_branches import gathered_commit
from foxflow.git.reflog import Reflog
from foxflow.git.rewriting import differing_paths as differing_paths
from foxflow.git.rewriting import merged_tree, tree_of
from foxflow.git.staging import Given, ignored_work, stage
from foxflow.model.errors import FoxflowError
from foxflow.model.worktree import FileChange, Files

REFS = "refs/foxflow/checkpoints"
"""Holds `RUN/COMMIT` for each checkpoint, so that git keeps it for as long as the run is kept."""
_MOST_IGNORED = 200


def files_at(repository: str, revision: str, env: Mapping[str, str], base: str | None = None) -> Files:
    """Return what a new checkout of a revision holds."""
    commit = git(repository, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}", env=env)
    tree = git(repository, "rev-parse", f"{commit}^{{tree}}", env=env)
    return {"base": base or commit, "head": commit, "commit": commit, "tree": tree, "ignored": [], "ignored_in": None}


def tree_of_work(top: str, copied: list[str], base: str, env: Mapping[str, str]) -> str:
    """Return the tree that a commit in a worktree would have. Its index stays as it is."""
    with scratch_index(os.path.join(git_directory(top), "index")) as index:
        return stage(top, Given(top, copied, env), base, env, index)


def take_checkpoint(top: str, branch: str, copied: list[str], previous: Files, env: Mapping[str, str]) -> Files:
    """Return what a worktree's branch would get now. Raises ESTATE if its commit would fail."""
    tree = tree_of_work(top, copied, previous["base"], env)
    head, log = git(top, "rev-parse", "HEAD", env=env), Reflog(top, branch, env)
    tip = gathered_commit(top, log, head, env) if log.visits or log.current != branch else head
    if tip != head:
        tree = merged_tree(top, tree_of(top, tip, env), head, tree, env)
    files = with_ignored(_with_tree(top, previous, tip, tree, env), top, env)
    files.pop("is_inexact", None)
    return files if tip == head else {**files, "is_inexact": True}


def with_ignored(files: Files, top: str, env: Mapping[str, str]) -> Files:
    """Return a checkpoint with the ignored files that this checkout has."""
    ignored = sorted(ignored_work(top, env), key=lambda path: path.count("/"))[:_MOST_IGNORED]
    return {**files, "ignored": ignored, "ignored_in": top if ignored else None}


def keep(repository: str, run_id: str, files: Files, env: Mapping[str, str]) -> None:
    """Give a checkpoint a ref."""
    if files["commit"] != files["base"]:
        git(repository, "update-ref", f"{REFS}/{run_id}/{files['commit']}", files["commit"], env=env)


def require(repository: str, files: Files, env: Mapping[str, str]) -> None:
    """Raise if git no longer has a checkpoint."""
    try:
        git(repository, "cat-file", "-e", files["commit"], env=env)
    except FoxflowError:
        raise FoxflowError("ESTATE", "its changes are no longer in the repository") from None


def made_ignored(change: FileChange) -> list[str]:
    """Return the ignored files and folders that came into being in a change."""
    return [path for path in change["after"]["ignored"] if path not in change["before"]["ignored"]]


def lost_ignored(change: FileChange) -> list[str]:
    """Return those of them that are no longer to be had."""
    source = change["after"]["ignored_in"] or ""
    return [path for path in made_ignored(change) if not os.path.lexists(os.path.join(source, path))]


def with_change(repository: str, files: Files, change: FileChange, env: Mapping[str, str]) -> Files:
    """Return what a worktree holds once a change is made to it. Raises if the two conflict."""
    before, after = change["before"], change["after"]
    head = after["head"] if files["head"] == before["head"] else files["head"]
    if files["tree"] in (before["tree"], after["tree"]):
        tree = after["tree"]
    else:
        tree = merged_tree(repository, files["tree"], before["tree"], after["tree"], env)
    result = _with_tree(repository, after if (head, tree) == (after["head"], after["tree"]) else files, head, tree, env)
    made = made_ignored(change)
    ignored, ignored_in = list(dict.fromkeys(files["ignored"] + made)), (after if made else files)["ignored_in"]
    return {**result, "base": files["base"], "ignored": ignored, "ignored_in": ignored_in}


def put_files(top: str, change: FileChange, env: Mapping[str, str], umask: int | None = None) -> None:
    """Write what differs between two checkpoints into a checkout. Its other files, and its index, stay as they are."""
    before, after = change["before"], change["after"]
    if before["tree"] != after["tree"]:
        listed = ("diff-tree", "-r", "--name-status", "--no-renames", "-z", before["tree"], after["tree"])
        words = git_paths(top, *listed, env=env)
        changes = list(zip(words[::2], words[1::2], strict=True))
        _remove(top, (path for status, path in changes if status == "D"))
        with scratch_index() as index:
            git(top, "read-tree", after["tree"], env=env, index=index)
            written = nul_terminated(path for status, path in changes if status != "D")
            git(top, "checkout-index", "--force", "-z", "--stdin", env=env, index=index, stdin=written, umask=umask)
    if (source := after["ignored_in"]) and source != top:
        for path in made_ignored(change):
            _copy_if_missing(os.path.join(source, path).removesuffix("/"), os.path.join(top, path).removesuffix("/"))


def move_head(top: str, commit: str, env: Mapping[str, str]) -> None:
    """Put a worktree's branch and its index at a commit. Its files stay as they are."""
    git(top, "reset", "--quiet", "--mixed", commit, env=env)


def _with_tree(repository: str, like: Files, head: str, tree: str, env: Mapping[str, str]) -> Files:
    if (head, tree) == (like["head"], like["tree"]):
        return like
    commit = head
    if tree != git(repository, "rev-parse", f"{head}^{{tree}}", env=env):
        making = ("commit-tree", "--no-gpg-sign", "-p", head, "-m", "A checkpoint", tree)
        commit = git(repository, *FOXFLOW_IDENTITY, *making, env=env)
    return {**like, "head": head, "commit": commit, "tree": tree}


def _remove(top: str, paths: Iterable[str]) -> None:
    for path in paths:
        folder = os.path.dirname(whole := os.path.join(os.path.realpath(top), path))
        if os.path.realpath(folder) == folder and (os.path.islink(whole) or os.path.isfile(whole)):
            os.unlink(whole)
            with suppress(OSError):  # it holds more
                os.removedirs(folder)


def _copy_if_missing(source: str, target: str) -> None:
    if os.path.lexists(target) or not os.path.lexists(source):
        return
    os.makedirs(os.path.dirname(target), exist_ok=True)
    draft = f"{target}.foxflow"
    if os.path.isdir(source) and not os.path.islink(source):
        shutil.rmtree(draft, ignore_errors=True)
        shutil.copytree(source, draft, symlinks=True)
    else:
        shutil.copy2(source, draft, follow_symlinks=False)
    os.rename(draft, target)
