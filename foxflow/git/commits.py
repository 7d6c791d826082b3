"""Putting a worktree's work on its branch."""

import os
from collections.abc import Mapping

from foxflow.git.checkpoints import differing_paths, files_at, keep, with_ignored
from foxflow.git.command import git, unattended_options
from foxflow.git.staging import stage
from foxflow.model.worktree import Files, Worktree, WorktreeCommit


def commit_worktree(*, worktree: Worktree, base: str, message: str, run_id: str | None) -> WorktreeCommit:
    """Commit all of a checkout's work. With `run_id`, the commit is also one of that run's checkpoints."""
    top, env = worktree["top"], os.environ
    stage(top, worktree["copied"], env)
    if git(top, "diff", "--cached", "--name-only"):
        git(top, *unattended_options(top), "commit", "--quiet", "--message", message)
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
