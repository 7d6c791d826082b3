"""Finding and deleting the refs that are no longer needed, and old snapshots."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from foxflow.git.command import git


class Ref(NamedTuple):
    """A ref, by its full name."""

    name: str
    target: str
    checkout: str
    """The root of the checkout that is on it, or ""."""


def list_refs(repository: str, env: Mapping[str, str], *under: str) -> list[Ref]:
    fields = git(
        repository, "for-each-ref", "--format=%(refname)%00%(objectname)%00%(worktreepath)%00", *under, env=env
    )
    return [Ref(*line.split("\0")) for line in f"{fields}\n".split("\0\n")[:-1]]


def contained_in(repository: str, refs: Collection[Ref], others: Collection[Ref], env: Mapping[str, str]) -> list[Ref]:
    """Return the refs that have no commit which the others lack."""
    asked = "".join([*(f"{ref.target}\n" for ref in refs), *(f"^{ref.target}\n" for ref in others)])
    beyond = set(git(repository, "rev-list", "--stdin", env=env, stdin=asked).split()) if refs else set()
    return [ref for ref in refs if ref.target not in beyond]


def delete_refs(repository: str, refs: Collection[Ref], env: Mapping[str, str]) -> None:
    """Delete all of these refs. If one has moved since it was listed, this raises and deletes none."""
    if refs:
        deletions = "".join(f"delete {ref.name} {ref.target}\n" for ref in refs)
        git(repository, "update-ref", "--no-deref", "--stdin", env=env, stdin=deletions)


def prune_objects(store: str, older_than: float) -> None:
    """Remove the loose objects that were last written before a time. Git renews that time whenever it needs one."""
    for path in Path(store).glob("??/*"):
        with suppress(FileNotFoundError):
            if path.stat().st_mtime < older_than:
                path.unlink()
