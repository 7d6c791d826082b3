"""A mark that an attempt's processes pass on to all that they start, whatever session or environment they move to.

Linux still keeps a limit on file locks for each process, and children inherit it, but nothing has enforced it since
2.4. So its value can stand for an attempt. Making each child a subreaper would hold only until that child exits, and
takes a `fork`, which costs four times what the rest of a start does. Elsewhere there is no brand.
"""

import hashlib
import os
import resource
import sys

import psutil

NO_BRAND = resource.RLIM_INFINITY
_CAN_BRAND = sys.platform == "linux" and resource.getrlimit(psutil.RLIMIT_LOCKS)[1] == NO_BRAND
"""If someone has lowered the ceiling, the other marks have to do."""


def tag_for(workspace: str, attempt: str) -> int:
    return int.from_bytes(hashlib.blake2b(os.fsencode(f"{attempt} {workspace}"), digest_size=8).digest()) >> 2


def tag_of(pid: int) -> int | None:
    return resource.prlimit(pid, psutil.RLIMIT_LOCKS)[0] if sys.platform == "linux" else None


def set_tag(brand: int | None) -> None:
    """This process's own, and so that of the children which it starts from now on. A daemon or a keeper has none."""
    if _CAN_BRAND:
        resource.setrlimit(psutil.RLIMIT_LOCKS, (NO_BRAND if brand is None else brand, NO_BRAND))
