"""A node's git worktree, as the journal records it."""

from typing import TypedDict


class Worktree(TypedDict):
    """A worktree that has been made: the data of `worktree.opened`."""

    path: str
    """Where the node works: the workspace's folder within the checkout."""
    branch: str
    top: str
    """The root of the checkout."""
    base: str
    """The commit against which its changes are listed."""
    copied: list[str]
    """What `copy` brought, relative to `top`. It stays out of the commit."""
    resumed: str | None
    """The earlier run's commit that it goes on from."""


class WorktreeCommit(TypedDict):
    """A worktree once its work is committed: the data of `worktree.committed`."""

    path: str
    branch: str
    commit: str
    changed_files: list[str]
