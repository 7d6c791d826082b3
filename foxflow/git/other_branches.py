"""Bringing the work that a node did on other branches, or on none, to its own, and putting those branches back."""

from collections.abc import Mapping

from foxflow.git.branches import find_branch
from foxflow.git.command import git
from foxflow.git.reflog import LANDED, Entry, Reflog, Visit, read_reflog
from foxflow.git.rewriting import contains, copy_commit, merged_tree, tree_of
from foxflow.model.errors import FoxflowError

_CREATED = "branch: Created from "


def put_branches_back(top: str, log: Reflog, env: Mapping[str, str]) -> list[str]:
    """Undo what a worktree did to the branches that it did not make, and return those that still have its commits.

    The worktree has to be on none of them. One that is checked out elsewhere stays, as do others' commits.
    """
    stuck = []
    for visit in log.elsewhere:
        if not visit.branch or not (found := find_branch(top, visit.branch, env)) or _is_new(top, visit, log, env):
            continue
        commit = found.commit if found.checkout else _without_visit(top, visit, found.commit, log, env)
        if commit != found.commit:
            git(
                top,
                "update-ref",
                "-m",
                "foxflow: put back",
                f"refs/heads/{visit.branch}",
                commit,
                found.commit,
                env=env,
            )
        if any(contains(top, commit, entry.commit, env) for entry in visit.entries if entry.is_new_commit):
            stuck.append(visit.branch)
    return stuck


def gathered_commit(top: str, log: Reflog, head: str, env: Mapping[str, str]) -> str:
    """Return the node's branch with the commits that were made elsewhere, and without those found there."""
    found = find_branch(top, log.branch, env)
    if not log.visits:
        if found and found.commit == head:
            return head
        raise FoxflowError("ESTATE", f"it left its branch, and git has no record of how; the work is at {head}")
    tip = found.commit if found else log.visits[0].end
    for visit in log.elsewhere:
        try:
            tip = _with_visit(top, tip, visit, log, env)
        except FoxflowError as error:
            place = f"on {visit.branch}" if visit.branch else "on no branch"
            message = f"the commit {visit.end}, made {place}, cannot be brought to {log.branch}: {error.message}"
            raise FoxflowError(error.code, message, error.details | {"commit": visit.end}) from None
    return tip


def _without_visit(top: str, visit: Visit, commit: str, log: Reflog, env: Mapping[str, str]) -> str:
    """Return where a branch that is at `commit` stood after the last change that someone else made to it."""
    if entries := read_reflog(top, f"refs/heads/{visit.branch}", env):
        others = [entry for entry in entries if not _is_from(visit, entry)]
        if entries[-1].commit != commit:  # it has been moved with no record
            return commit
        return others[-1].commit if others else visit.start or commit
    if not visit.start or commit != visit.end:
        return commit
    added = git(top, "rev-list", commit, "--not", visit.start, env=env).split()
    return visit.start if log.new_commits.issuperset(added) else commit


def _with_visit(top: str, tip: str, visit: Visit, log: Reflog, env: Mapping[str, str]) -> str:
    made = {entry.commit for entry in visit.entries if entry.is_new_commit}
    if contains(top, tip, visit.end, env) or (visit.branch and not find_branch(top, visit.branch, env)):
        return tip  # the node has merged it, or thrown it away
    is_in_its_place = visit.start == tip and (made or log.current != log.branch)
    if is_in_its_place and (not visit.branch or _is_new(top, visit, log, env)):
        return visit.end
    if visit.start and not made:
        return tip
    if not visit.start:
        raise FoxflowError("ESTATE", "git has no record of where the node's own commits begin")
    if not log.new_commits.issuperset(git(top, "rev-list", visit.start, "--not", visit.end, env=env).split()):
        raise FoxflowError("ESTATE", "it rewrites commits that are not the node's")
    listing = ("rev-list", "--reverse", "--topo-order", "--parents", "--cherry-pick", "--right-only")
    lines = git(top, *listing, f"{tip}...{visit.end}", env=env).splitlines()
    for commit, *parents in (line.split() for line in lines if line.split()[0] in made):
        if parents == [tip]:
            tip = commit
        elif len(parents) == 1:
            tree = merged_tree(top, tree_of(top, tip, env), parents[0], commit, env)
            tip = copy_commit(top, commit, tree, [tip], env)
        else:
            raise FoxflowError("ESTATE", "it holds a merge with commits that are not the node's")
    return tip


def _is_new(top: str, visit: Visit, log: Reflog, env: Mapping[str, str]) -> bool:
    """Say whether the worktree made the branch that it visited. A reflog tells time only to the second."""
    if not (entries := read_reflog(top, f"refs/heads/{visit.branch}", env)):
        return False
    if any(entry.message.startswith(f"Branch: renamed refs/heads/{log.branch} ") for entry in entries):
        return True
    first, arrival = entries[0], visit.entries[0]
    if not visit.start:
        return first in visit.entries
    source = first.message.removeprefix(_CREATED)
    is_just_made = source != first.message and first.commit == arrival.commit and 0 <= arrival.time - first.time <= 1
    return source == log.branch or (is_just_made and (source == "HEAD" or first.time > log.entries[0].time))


def _is_from(visit: Visit, entry: Entry) -> bool:
    """Say whether a change to a branch was made in a visit. A rebase and `checkout -B` word it in two ways."""
    if entry.message.startswith(LANDED):
        return False
    is_reworded = entry.message.startswith("branch: Reset to ") or "(finish): " in entry.message
    return entry in visit.entries or (
        is_reworded and any(each.commit == entry.commit and 0 <= each.time - entry.time <= 1 for each in visit.entries)
    )
