"""Making trees and commits from others, with no checkout. No branch moves."""

from collections.abc import Mapping

from foxflow.git.command import git, git_paths, nul_terminated, scratch_index
from foxflow.model.errors import FoxflowError


def differing_paths(repository: str, one: str, other: str, env: Mapping[str, str]) -> list[str]:
    """Return the paths in which two trees differ."""
    if one == other:
        return []
    return git_paths(repository, "diff-tree", "-r", "--name-only", "--no-renames", "-z", one, other, env=env)


def tree_of(repository: str, commit: str, env: Mapping[str, str]) -> str:
    return git(repository, "rev-parse", f"{commit}^{{tree}}", env=env)


def contains(repository: str, commit: str, ancestor: str, env: Mapping[str, str]) -> bool:
    """Say whether one commit has another in its history."""
    return commit == ancestor or not git(repository, "rev-list", "--max-count=1", ancestor, "--not", commit, env=env)


def merged_tree(repository: str, tree: str, before: str, after: str, env: Mapping[str, str]) -> str:
    """Return a tree with the change from `before` to `after` made to it. Raises ESTATE if they conflict."""
    changed = set(differing_paths(repository, before, after, env))
    both = changed.intersection(differing_paths(repository, before, tree, env))
    alike = both.difference(differing_paths(repository, tree, after, env))
    top = git(repository, "rev-parse", "--show-toplevel", env=env)  # in a folder, `apply` passes over all outside it
    with scratch_index() as index:
        if alike:  # `apply` refuses to delete a file that is gone
            git(top, "read-tree", before, env=env, index=index)
            reset = ("--literal-pathspecs", "reset", "--quiet", "--pathspec-from-file=-", "--pathspec-file-nul")
            git(top, *reset, after, env=env, index=index, stdin=nul_terminated(alike))
            before = git(top, "write-tree", env=env, index=index)
        git(top, "read-tree", tree, env=env, index=index)
        diff = ("diff-tree", "-r", "--patch", "--binary", "--full-index", "--no-renames", before, after)
        try:
            if patch := git(top, *diff, env=env):
                applying = ("apply", "--cached", "--3way", "--whitespace=nowarn")
                git(top, *applying, env=env, index=index, stdin=f"{patch}\n")
        except FoxflowError as error:
            where = f"in {', '.join(files)}" if (files := sorted(both - alike)) else f"({error.message})"
            raise FoxflowError("ESTATE", f"its changes conflict with others, {where}", {"files": files}) from None
        return git(top, "write-tree", env=env, index=index)


def copy_commit(repository: str, commit: str, tree: str, parents: list[str], env: Mapping[str, str]) -> str:
    """Return a commit like another, with this tree and these parents. With nothing to change it is its one parent."""
    if len(parents) == 1 and tree == tree_of(repository, parents[0], env):
        return parents[0]
    headers, _, message = git(repository, "cat-file", "commit", commit, env=env).partition("\n\n")
    kept = [line for line in headers.split("\n") if line.startswith(("author ", "committer ", "encoding "))]
    text = "\n".join([f"tree {tree}", *(f"parent {parent}" for parent in parents), *kept, "", message, ""])
    return git(repository, "hash-object", "-w", "-t", "commit", "--stdin", env=env, stdin=text)
