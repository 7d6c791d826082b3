"""A mark that an attempt's processes pass on to all that they start, whatever session or environment they move to.

Linux still keeps a limit on file locks for each process, and children inherit it, but nothing has enforced it since
2.4. So its value can stand for an attempt. Making each child a subreaper would hold only until that child exits, and
takes a `fork`, which costs four times what the rest of a start does. Elsewhere there is no brand.
"""

import hashlib
import os
import resource
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil


def brand_for(workspace: str, attempt: str) -> int:
    return int.from_bytes(hashlib.blake2b(os.fsencode(f"{attempt} {workspace}"), digest_size=8).digest()) >> 2


def brand_of(process: psutil.Process) -> int | None:
    return resource.prlimit(process.pid, psutil.RLIMIT_LOCKS)[0] if sys.platform == "linux" else None


def set_brand(brand: int | None) -> None:
    """This process's own. A daemon or a keeper drops any that it has inherited."""
    if sys.platform == "linux":
        _, ceiling = resource.getrlimit(psutil.RLIMIT_LOCKS)
        with suppress(ValueError):  # someone has lowered the ceiling, and the other marks have to do
            resource.setrlimit(psutil.RLIMIT_LOCKS, (ceiling if brand is None else brand, ceiling))


@contextmanager
def branding(brand: int) -> Iterator[None]:
    """Children that are started in this block have it."""
    set_brand(brand)
    try:
        yield
    finally:
        set_brand(None)
