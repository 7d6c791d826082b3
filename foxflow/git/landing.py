"""Merging work onto a branch's tip in a scratch checkout, and then moving the branch.

Before the branch moves, refs record what each piece of work has become. The work has landed if the branch holds that
commit, so it can always be told whether it has, whatever was killed when.
"""

import hashlib
import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from foxflow.git.branches import find_branch
from foxflow.git.checkpoints import REFS, differing_paths
from foxflow.git.command import commit_of, git, git_paths, unattended_options
from foxflow.git.disposal import locked
from foxflow.model.errors import FoxflowError
from foxflow.model.landing import Landed, Strategy

_PLAIN = ("-c", "rerere.enabled=false", "-c", "merge.verifySignatures=false", "-c", "rebase.updateRefs=false")


class Work(NamedTuple):
    """A commit that is to land."""

    run_id: str
    commit: str
    strategy: Strategy
    message: str


class Merged(NamedTuple):
    """What the tip was before a piece of work was merged, and after."""

    before: str
    after: str


class Target:
    """A branch on which work lands. Its methods block."""

    def __init__(self, repository: str, branch: str, env: Mapping[str, str]) -> None:
        self._repository = repository
        self._branch = branch
        self._env = env

    def tip(self, start: str) -> str:
        """Return the branch's commit. If there is no such branch, it is made at `start`."""
        if find_branch(self._repository, self._branch, self._env) is None:
            if self._git("check-ref-format", "--branch", self._branch) != self._branch:
                raise FoxflowError("EARG", f"{self._branch!r} is not the name of a branch")
            try:
                self._git("update-ref", "-m", "foxflow: made", f"refs/heads/{self._branch}", start, "")
            except FoxflowError:
                if find_branch(self._repository, self._branch, self._env) is None:  # else another was quicker
                    raise
        return commit_of(self._repository, f"refs/heads/{self._branch}", self._env)

    def holds(self, commit: str, tip: str | None = None) -> bool:
        """Say whether a commit is in the branch's history."""
        try:
            return not self._git("rev-list", "--max-count=1", commit, f"^{tip or f'refs/heads/{self._branch}'}", "--")
        except FoxflowError:  # the one or the other is gone
            return False

    def find_landed(self, work: Work, tip: str) -> Merged | None:
        """Return how a piece of work has landed, in any run, if it has."""
        listed = self._git("for-each-ref", "--format=%(objectname) %(refname)", f"{REFS}/*/{self._ref_stem(work)}*")
        for after, _, ref in (line.partition(" ") for line in listed.splitlines()):
            if self.holds(after, tip):
                return Merged(ref.split("-")[-2], after)
        return Merged(tip, tip) if self.holds(work.commit, tip) else None

    def result(self, merged: Merged) -> Landed:
        changed = differing_paths(self._repository, merged.before, merged.after, self._env)
        return {"commit": merged.after, "into": self._branch, "changed_files": changed}

    def move(self, tip: str, merges: Iterable[tuple[Work, Merged]], new_tip: str) -> bool:
        """Move the branch from one commit to another, with any checkout of it. False if someone else has moved it."""
        refs = {
            f"{REFS}/{work.run_id}/{self._ref_stem(work)}{one.before}-{one.after}": one.after for work, one in merges
        }
        self._git("update-ref", "--stdin", stdin="".join(f"update {ref} {commit}\n" for ref, commit in refs.items()))
        if (branch := find_branch(self._repository, self._branch, self._env)) is None or branch.commit != tip:
            return False
        try:
            if branch.checkout and os.path.isdir(branch.checkout):
                options = ("--ff-only", "--no-autostash", "--no-overwrite-ignore", "--quiet")
                self._run_in(branch.checkout, "merge", *options, new_tip)
            else:
                self._git("update-ref", "-m", "foxflow: landed", f"refs/heads/{self._branch}", new_tip, tip)
        except FoxflowError as error:
            if commit_of(self._repository, f"refs/heads/{self._branch}", self._env) != tip:
                return False
            raise self._unmovable(branch.checkout, tip, new_tip, error) from None
        return True

    def checkout(self) -> str | None:
        """Return the root of the checkout that is on the branch, if any."""
        branch = find_branch(self._repository, self._branch, self._env)
        return (branch.checkout or None) if branch else None

    def reset(self, scratch: str, commit: str) -> None:
        """Make a scratch checkout hold a commit, and nothing else."""
        if not os.path.exists(os.path.join(scratch, ".git")):
            os.makedirs(os.path.dirname(directory := os.path.dirname(scratch)), exist_ok=True)
            with locked(directory):
                self._git("worktree", "add", "--quiet", "--force", "--no-checkout", "--detach", scratch, commit)
        self._run_in(scratch, "checkout", "--quiet", "--force", "--detach", commit)
        self._run_in(scratch, "clean", "--quiet", "-ffdx")

    def merge(self, scratch: str, work: Work) -> Merged:
        """Merge a piece of work onto a scratch checkout's commit. After a conflict, that is as it was."""
        before = commit_of(scratch, "HEAD", self._env)
        has_merges = work.strategy == "rebase" and self._git("rev-list", "--merges", f"{before}..{work.commit}")
        try:
            if work.strategy == "rebase" and not has_merges:  # a merge may hold a resolution, which a rebase would drop
                self._run_in(scratch, "rebase", "--quiet", "--no-autosquash", "--no-autostash", before, work.commit)
            else:
                how = ("--no-ff", "--no-commit") if work.strategy == "merge" else ("--squash", "--ff")
                self._run_in(scratch, "merge", "--quiet", *how, work.commit)
                if self._run_in(scratch, "diff-index", "--cached", "--name-only", "HEAD"):
                    self._run_in(scratch, "commit", "--quiet", "--cleanup=whitespace", "--file=-", stdin=work.message)
                else:  # the target has its changes already
                    self._run_in(scratch, "reset", "--quiet", "--hard")
        except FoxflowError:
            files = conflicts_in(scratch, self._env)
            with suppress(FoxflowError):  # it was no rebase
                self._run_in(scratch, "rebase", "--quit")
            self._run_in(scratch, "checkout", "--quiet", "--force", "--detach", before)
            if files:
                raise conflict_error(self._branch, files) from None
            raise
        return Merged(before, commit_of(scratch, "HEAD", self._env))

    def _unmovable(self, checkout: str, tip: str, new_tip: str, cause: FoxflowError) -> FoxflowError:
        if not checkout:
            return cause
        changed = set(differing_paths(self._repository, tip, new_tip, self._env))
        status = (
            "--no-optional-locks",
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--untracked-files=all",
            "--ignored",
        )
        files = sorted(changed.intersection(line[3:] for line in git_paths(checkout, *status, env=self._env)))
        why = f"that would overwrite {', '.join(files)}; commit or stash that" if files else cause.message
        message = f"{self._branch!r} is checked out in {checkout}, and was not moved: {why}"
        return FoxflowError("ESTATE", message, {"files": files, "checkout": checkout})

    def _ref_stem(self, work: Work) -> str:
        return f"landed-{hashlib.sha256(os.fsencode(f'{self._branch} {work.commit}')).hexdigest()[:20]}-"

    def _git(self, *arguments: str, stdin: str = "") -> str:
        return git(self._repository, *arguments, env=self._env, stdin=stdin)

    @cached_property
    def _options(self) -> tuple[str, ...]:
        return *unattended_options(self._repository, self._env), *_PLAIN

    def _run_in(self, checkout: str, *arguments: str, stdin: str = "") -> str:
        return git(checkout, *self._options, *arguments, env=self._env, stdin=stdin)


def merge_target(*, top: str, branch: str) -> list[str]:
    """Merge a branch into a worktree, without committing, and return the files that conflict."""
    if not git(top, "rev-list", "--max-count=1", "--ignore-missing", "MERGE_HEAD", "--"):  # else it is under way
        try:
            merging = ("merge", "--quiet", "--no-ff", "--no-commit", "--no-autostash", f"refs/heads/{branch}")
            git(top, *unattended_options(top), *_PLAIN, *merging)
        except FoxflowError:
            if not conflicts_in(top, os.environ):
                raise
    return conflicts_in(top, os.environ)


def mark_resolved(*, top: str) -> list[str]:
    """Stage each conflicted file that has no markers left, as an agent may not be allowed to. Return the others."""
    left = [path for path in conflicts_in(top, os.environ) if _has_markers(os.path.join(top, path))]
    if resolved := [path for path in conflicts_in(top, os.environ) if path not in left]:
        git(top, "update-index", "--add", "--remove", "-z", "--stdin", stdin="".join(f"{path}\0" for path in resolved))
    return left


def conflicts_in(top: str, env: Mapping[str, str]) -> list[str]:
    return sorted({line.partition("\t")[2] for line in git_paths(top, "ls-files", "-z", "--unmerged", env=env)})


def conflict_error(branch: str, files: list[str]) -> FoxflowError:
    return FoxflowError("ECONFLICT", f"the work conflicts with {branch!r} in {', '.join(files)}", {"files": files})


def _has_markers(path: str) -> bool:
    if os.path.islink(path) or not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        return any(line.startswith((b"<<<<<<< ", b">>>>>>> ")) for line in file)
