"""Reading from a worktree's reflog what was done in it, and on which branches."""

import re
from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

from foxflow.git.command import git, git_paths

SETTLED = "foxflow: settled"
"""The message of an entry before which everything has been dealt with."""
LANDED = "foxflow: landed"
"""How the message begins of an entry that the merge queue made, in whichever checkout."""
_SWITCH = re.compile(r"(?:checkout: moving from |Branch: renamed refs/heads/)(\S+) to (?:refs/heads/)?(.+)")
_REBASED = re.compile(r".*\(finish\): returning to refs/heads/(\S+)")
_MOVE = re.compile(
    r"$|(?:checkout|reset|Branch|foxflow)\b|[^:]*\((?:start|finish|abort|reset)\)|[^:]*: [Ff]ast-forward"
)
"""The messages of the entries that go to a commit, and do not make one."""


class Entry(NamedTuple):
    """One change to a ref."""

    commit: str
    time: int
    message: str

    @property
    def is_new_commit(self) -> bool:
        return not _MOVE.match(self.message)


class Visit:
    """All the time that a worktree spent on one branch, or one stretch of it on none."""

    def __init__(self, branch: str | None, start: str | None, end: str, entries: list[Entry]) -> None:
        self.branch = branch
        self.start = start
        """The commit at which it arrived. It is None if no checkout took it there, but a rebase or `--orphan`."""
        self.end = end
        self.entries = entries


class Reflog:
    """What a worktree whose own branch is `branch` has done since it was last settled."""

    def __init__(self, top: str, branch: str, env: Mapping[str, str]) -> None:
        self.branch = branch
        self.current = git(top, "branch", "--show-current", env=env) or None
        entries = read_reflog(top, "HEAD", env)
        self.entries = entries[max((at for at, each in enumerate(entries) if each.message == SETTLED), default=0) :]
        self.visits = self._visits()
        """In order, from the one on its own branch. There are none if it has never left that."""

    @property
    def elsewhere(self) -> list[Visit]:
        return [visit for visit in self.visits if visit.branch != self.branch]

    @property
    def new_commits(self) -> set[str]:
        return {entry.commit for entry in self.entries if entry.is_new_commit}

    @property
    def has_rebased(self) -> bool:
        return any(_REBASED.match(entry.message) for entry in self.entries)

    def _stretches(self) -> list[Visit]:
        """Return a visit for each time that it arrived somewhere."""
        stretches: list[Visit] = []
        for number, (previous, entry) in enumerate(pairwise(self.entries), 1):
            switch, rebased = _SWITCH.match(entry.message), _REBASED.match(entry.message)
            is_rebased_away = rebased and rebased[1] != (stretches[-1].branch if stretches else self.branch)
            if not stretches:
                if not (is_rebased_away or switch):
                    continue
                stretches.append(Visit(self.branch, previous.commit, previous.commit, []))
                if switch and switch[1] != self.branch:
                    stretches.append(Visit(switch[1], None, previous.commit, self.entries[:number]))
            if switch:  # only on leaving does git say whether a name was a branch
                stretches[-1].branch = None if switch[1] == previous.commit else switch[1]
                stretches.append(Visit(switch[2], entry.commit, entry.commit, [entry]))
            elif rebased and is_rebased_away:
                stretches.append(Visit(rebased[1], None, entry.commit, [entry]))
            else:
                stretches[-1].end = entry.commit
                stretches[-1].entries.append(entry)
        return stretches

    def _visits(self) -> list[Visit]:
        if stretches := self._stretches():
            stretches[-1].branch = self.current
        visits: dict[str | int, Visit] = {}
        for number, stretch in enumerate(stretches):
            if (visit := visits.setdefault(stretch.branch or number, stretch)) is not stretch:
                visit.start, visit.end = stretch.start and visit.start, stretch.end
                visit.entries += stretch.entries
        return list(visits.values())


def read_reflog(repository: str, ref: str, env: Mapping[str, str]) -> list[Entry]:
    """Return the changes to a ref, oldest first."""
    listing = ("log", "-z", "--walk-reflogs", "--no-show-signature", "--date=unix", "--format=%H %gd %gs")
    lines = (line.split(" ", 2) for line in git_paths(repository, *listing, "--ignore-missing", ref, "--", env=env))
    return [Entry(commit, int(name.rpartition("{")[2][:-1]), message) for commit, name, message in lines][::-1]
