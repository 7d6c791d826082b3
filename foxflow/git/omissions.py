"""Refusing a commit that would leave something out: work in the stash, or the commits that its branch began with."""

import re
from collections.abc import Mapping

from foxflow.git.command import git, git_paths
from foxflow.git.reflog import Reflog, read_reflog
from foxflow.git.rewriting import contains, differing_paths
from foxflow.git.staging import Given
from foxflow.model.errors import FoxflowError

_STASHED_ON = re.compile(r"(?:WIP on|On) ([^:]+):")


def require_nothing_stashed(top: str, log: Reflog, tree: str, given: Given, env: Mapping[str, str]) -> None:
    """Raise if this worktree stashed changes to files that `tree` has unchanged. All worktrees share one stash."""
    branches = {log.branch, *(visit.branch or "(no branch)" for visit in log.visits)}
    for stash in read_reflog(top, "refs/stash", env):
        on = _STASHED_ON.match(stash.message)
        if not on or on[1] not in branches or (log.entries and stash.time < log.entries[0].time):
            continue
        head, _, *untracked = git(top, "rev-parse", f"{stash.commit}^@", env=env).split()
        if on[1] != log.branch and all(entry.commit != head for entry in log.entries):
            continue
        stashed = differing_paths(top, head, stash.commit, env)
        for commit in untracked:
            stashed += git_paths(top, "ls-tree", "-r", "-z", "--name-only", commit, env=env)
        changed = set(differing_paths(top, head, tree, env))
        if files := sorted(path for path in stashed if path not in changed and path not in given):
            message = f"changes to {', '.join(files)} were left in the stash {stash.commit[:12]}; pop it or drop it"
            raise FoxflowError("ESTATE", message, {"files": files, "commit": stash.commit})


def require_base(top: str, log: Reflog, base: str, commit: str, env: Mapping[str, str]) -> None:
    """Raise if a reset has dropped changes that `base` has. A node may rebase, amend or squash them."""
    if contains(top, commit, base, env) or log.has_rebased or any("(amend)" in each.message for each in log.entries):
        return
    lines = git(top, "rev-list", "--boundary", base, "--not", commit, env=env).split()
    if shared := next((line[1:] for line in lines if line.startswith("-")), None):
        files = sorted(set(differing_paths(top, shared, base, env)) - set(differing_paths(top, shared, commit, env)))
        if not files and shared != commit:
            return
    else:
        files = differing_paths(top, base, commit, env)
    message = f"its branch was reset to before its base {base[:12]}; merge that, and use `git revert` to undo a commit"
    raise FoxflowError("ESTATE", message, {"files": files, "commit": commit})
