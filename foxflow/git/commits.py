"""Putting a worktree's work on its branch."""

import os
import re
from collections.abc import Mapping

from foxflow.git.checkpoints import REFS, files_at, keep, put_files, with_ignored
from foxflow.git.command import git, scratch_index, unattended_options
from foxflow.git.conflicts import require_resolved
from foxflow.git.index import git_directory
from foxflow.git.omissions import require_base, require_nothing_stashed
from foxflow.git.other_branches import gathered_commit, put_branches_back
from foxflow.git.reflog import SETTLED, Reflog
from foxflow.git.rewriting import copy_commit, differing_paths, tree_of
from foxflow.git.staging import Given, stage
from foxflow.model.errors import FoxflowError
from foxflow.model.worktree import Files, Worktree, WorktreeCommit

_AFTER_CONFLICTS = re.compile(r"commit \((?:merge|cherry-pick)\)|[^:]*\(continue\)")
"""How the reflog names a commit that ended a conflict."""


def commit_worktree(*, worktree: Worktree, base: str, message: str, run_id: str | None) -> WorktreeCommit:
    """Commit all of a checkout's work to its branch. With `run_id`, the commit is also one of that run's checkpoints.

    Raises ESTATE if the fault is in the work, which then stays where it is.
    """
    top, branch, env = worktree["top"], worktree["branch"], os.environ
    given, log = Given(top, worktree["copied"], env), Reflog(top, branch, env)
    stuck = []
    if log.current != branch or log.visits:
        stuck = leave_other_branches(top, log, run_id, env)
        log = Reflog(top, branch, env)
    tree = stage(top, given, base, env)
    require_resolved(top, (entry.commit for entry in log.entries if _AFTER_CONFLICTS.match(entry.message)), env)
    require_nothing_stashed(top, log, tree, given, env)
    if tree != tree_of(top, "HEAD", env) or os.path.exists(os.path.join(git_directory(top), "MERGE_HEAD")):
        git(top, *unattended_options(top), "commit", "--quiet", "--message", message)
    head = tip = git(top, "rev-parse", "HEAD")
    if log.current != branch or log.visits:
        log = Reflog(top, branch, env)
        tip = _gathered(top, log, head, env)
    require_base(top, log, base, tip, env)
    if given:
        tip = _without_given(top, log, given, base, tip, env)
    if tip != head or log.current != branch or log.visits:
        _return_to_branch(top, log, head, tip, env)
    if stuck:  # only now, with the worktree settled, so that it fails once and a retry can go on
        cause = "which someone has since added to or checked out, so it cannot be put back"
        raise FoxflowError("ESTATE", f"it committed to {', '.join(stuck)}, {cause}", {"branches": stuck})
    files = with_ignored(files_at(top, "HEAD", env, base), top, env)
    if run_id:
        keep(top, run_id, files, env)
    return described(top, worktree, files, env, has_checkout=True)


def commit_checkpoint(repository: str, files: Files, message: str, env: Mapping[str, str]) -> Files:
    """Return a checkpoint with nothing uncommitted, which takes no checkout. No branch moves."""
    if files["commit"] == files["head"]:
        return files
    making = ("commit-tree", "--no-gpg-sign", "-p", files["head"], "-m", message, files["tree"])
    commit = git(repository, *unattended_options(repository, env), *making, env=env)
    return {**files, "head": commit, "commit": commit}


def set_branch(repository: str, branch: str, commit: str, env: Mapping[str, str]) -> None:
    git(repository, "update-ref", "-m", "foxflow", f"refs/heads/{branch}", commit, env=env)


def described(
    repository: str, worktree: Worktree, files: Files, env: Mapping[str, str], *, has_checkout: bool
) -> WorktreeCommit:
    """Return the record of a worktree that has been committed with these files."""
    return {
        "path": worktree["path"],
        "branch": worktree["branch"],
        "commit": files["commit"],
        "changed_files": differing_paths(repository, files["base"], files["commit"], env),
        "files": files,
        "has_checkout": has_checkout,
    }


def leave_other_branches(top: str, log: Reflog, run_id: str | None, env: Mapping[str, str]) -> list[str]:
    """Detach a worktree that is on another branch, and put back those that it has moved. Git keeps their commits.

    Returns the branches that could not be put back.
    """
    if not (head := git(top, "rev-parse", "--revs-only", "HEAD", env=env)):
        raise FoxflowError("ESTATE", f"it left its branch for {log.current}, which has no commit")
    if log.current not in (None, log.branch):
        git(
            top, "update-ref", "--no-deref", "-m", f"checkout: moving from {log.current} to HEAD", "HEAD", head, env=env
        )
    for visit in log.elsewhere if run_id else ():
        git(top, "update-ref", f"{REFS}/{run_id}/{visit.end}", visit.end, env=env)
    return put_branches_back(top, Reflog(top, log.branch, env), env)


def _gathered(top: str, log: Reflog, head: str, env: Mapping[str, str]) -> str:
    """Return the commit with all of the work. On its own branch, a stray commit fails a worktree only once."""
    try:
        return gathered_commit(top, log, head, env)
    except FoxflowError as error:
        if (
            error.code == "ESTATE" and log.current == log.branch
        ):  # there is no telling whether it has been brought by hand
            _settle(top, log.branch, env)
        raise


def _without_given(top: str, log: Reflog, given: Given, base: str, tip: str, env: Mapping[str, str]) -> str:
    """Return `tip` with what `copy` and `setup` made taken out of the commits that no other branch or remote has."""
    others = [f"--exclude={name}" for name in {log.branch, *(each.branch for each in log.visits)} if name]
    listing = ("rev-list", "--reverse", "--topo-order", "--parents", tip, "--not", base, "--remotes", *others)
    copies: dict[str, str] = {}
    for commit, *parents in map(str.split, git(top, *listing, "--branches", env=env).splitlines()):
        changed = differing_paths(top, parents[0], commit, env) if parents else []
        if any(parent in copies for parent in parents) or any(path in given for path in changed):
            with scratch_index() as index:
                git(top, "read-tree", commit, env=env, index=index)
                given.take_out(index)
                tree = git(top, "write-tree", env=env, index=index)
            copies[commit] = copy_commit(top, commit, tree, [copies.get(each, each) for each in parents], env)
    return copies.get(tip, tip)


def _return_to_branch(top: str, log: Reflog, head: str, tip: str, env: Mapping[str, str]) -> None:
    """Put the node's branch at `tip`, and the worktree, whose work is committed as `head`, on that branch."""
    put_files(top, {"before": files_at(top, head, env), "after": files_at(top, tip, env)}, env)
    git(top, "read-tree", "--reset", tip, env=env)
    set_branch(top, log.branch, tip, env)
    _settle(top, log.branch, env)


def _settle(top: str, branch: str, env: Mapping[str, str]) -> None:
    git(top, "symbolic-ref", "-m", SETTLED, "HEAD", f"refs/heads/{branch}", env=env)
