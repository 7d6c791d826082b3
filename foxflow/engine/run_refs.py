"""Which of a repository's refs are those of this workspace's runs. Other workspaces may have theirs beside them.

A run that has a worktree leaves an empty file in the state. That outlasts the run, until its refs are gone too.
"""

from collections.abc import Collection, Mapping
from pathlib import Path

from foxflow.executors.worktree import default_branch
from foxflow.git import checkpoints
from foxflow.git.pruning import Ref, contained_in, list_refs
from foxflow.model.workspace import Workspace

_OWNERS = "ref-owners"
_BRANCHES = "refs/heads/"


def note_owner(workspace: Workspace, run_id: str) -> None:
    """Record that a run may have refs."""
    (folder := Path(workspace.path(_OWNERS))).mkdir(exist_ok=True)
    (folder / run_id).touch()


def forget_owner(workspace: Workspace, run_id: str) -> None:
    Path(workspace.path(_OWNERS, run_id)).unlink(missing_ok=True)


def noted_owners(workspace: Workspace) -> set[str]:
    return {path.name for path in Path(workspace.path(_OWNERS)).glob("*")}


class RunRefs:
    """The refs that some runs have in a repository at one moment, each with its run's id."""

    def __init__(self, repository: str, run_ids: Collection[str], env: Mapping[str, str]) -> None:
        self._repository = repository
        self._env = env
        refs = list_refs(repository, env, checkpoints.REFS, _BRANCHES, "refs/tags", "refs/remotes")
        by_folder = {f"{checkpoints.REFS}/{run_id}/": run_id for run_id in run_ids}
        by_folder |= {_BRANCHES + default_branch(run_id, ""): run_id for run_id in run_ids}
        owned = {ref: by_folder[folder] for ref in refs if (folder := f"{ref.name.rpartition('/')[0]}/") in by_folder}
        self.branches = {ref: run_id for ref, run_id in owned.items() if ref.name.startswith(_BRANCHES)}
        self.checkpoints = {ref: run_id for ref, run_id in owned.items() if ref not in self.branches}
        self._others = [ref for ref in refs if "/foxflow/" not in ref.name]

    def merged_branches(self, spared: Collection[str]) -> list[Ref]:
        """Return the branches whose commits are all on a branch or a tag that is not foxflow's, but for some runs'."""
        branches = [ref for ref, run_id in self.branches.items() if run_id not in spared]
        return contained_in(self._repository, branches, self._others, self._env)
