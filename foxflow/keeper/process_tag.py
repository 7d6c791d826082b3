"""The tag that an attempt's processes pass on to all that they start, whatever session or environment they move to.

Linux still keeps a limit on file locks for each process, and children inherit it, but nothing has enforced it since
2.4. So its value can stand for an attempt. Making each child a subreaper would hold only until that child exits, and
takes a `fork`, which costs four times what the rest of a start does. Elsewhere there is no tag.
"""

import hashlib
import os
import resource
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import TypeVar

import psutil

Id = TypeVar("Id", bound=str)

NO_TAG = resource.RLIM_INFINITY
_CAN_TAG = sys.platform == "linux" and resource.getrlimit(psutil.RLIMIT_LOCKS)[1] == NO_TAG
"""If someone has lowered the ceiling, descent and `FOXFLOW_ATTEMPT` have to do."""


def tag_for(workspace: str, attempt: str) -> int:
    """Return the tag of an attempt's processes."""
    return int.from_bytes(hashlib.blake2b(os.fsencode(f"{attempt} {workspace}"), digest_size=8).digest()) >> 2


def tag_of(pid: int) -> int | None:
    """Return the tag that a process has: `NO_TAG` if it has none, and None where the system has no tags."""
    return resource.prlimit(pid, psutil.RLIMIT_LOCKS)[0] if sys.platform == "linux" else None


def attempt_of(pid: int | None, workspace: str, attempts: Iterable[Id]) -> Id | None:
    """Return the one of these attempts that a process belongs to: by its tag, or else by its or a parent's variable."""
    if pid is None:
        return None
    with suppress(psutil.Error, OSError):  # it has exited, or the search has come to another user's process
        if _CAN_TAG:
            tag = tag_of(pid)
            return None if tag == NO_TAG else next((each for each in attempts if tag_for(workspace, each) == tag), None)
        for process in (caller := psutil.Process(pid), *caller.parents()):
            if named := process.environ().get("FOXFLOW_ATTEMPT"):
                return next((each for each in attempts if each == named), None)
    return None


def set_tag(tag: int | None) -> None:
    """Tag this process, and so the children that it starts from now on. A daemon or a keeper has no tag."""
    if _CAN_TAG:
        resource.setrlimit(psutil.RLIMIT_LOCKS, (NO_TAG if tag is None else tag, NO_TAG))
