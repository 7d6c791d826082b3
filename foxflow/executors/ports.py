"""Giving each worktree ten ports of its own.

The claims of all of a user's workspaces are in one file, so they outlast a daemon. A claim lasts while a run holds it
and its checkout is there. Every function blocks, so it is for a thread.
"""

import fcntl
import json
import os
import socket
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import TypedDict

from foxflow.model.errors import FoxflowError

_PORTS_EACH = 10
_FIRST_PORTS = range(20_000, 32_000, _PORTS_EACH)
"""These are below the ports that systems give to outgoing connections."""


class _Claim(TypedDict):
    port: int
    runs: list[str]
    """The runs that work in the checkout: the one that made it, and any that were started in it."""


def claim_ports(home: str, run_id: str, top: str) -> int:
    """Return the first port of the checkout at `top`. `home` is the state home."""
    with _claims(home) as claims:
        if top not in claims:
            for gone in [each for each in claims if not os.path.isdir(each)]:
                del claims[gone]
            claims[top] = {"port": _free_ports(top, {claim["port"] for claim in claims.values()}), "runs": []}
        if run_id not in claims[top]["runs"]:
            claims[top]["runs"].append(run_id)
        return claims[top]["port"]


def release_ports(home: str, run_id: str, top: str | None = None) -> None:
    """Give up a run's claim to the ports of one checkout, or of all."""
    if not os.path.exists(_path(home)):
        return
    with _claims(home) as claims:
        for checkout, claim in list(claims.items()):
            if top in (None, checkout) and run_id in claim["runs"]:
                claim["runs"].remove(run_id)
                if not claim["runs"]:
                    del claims[checkout]


def _path(home: str) -> Path:
    return Path(home, ".ports", "claims.json")


@contextmanager
def _claims(home: str) -> Iterator[dict[str, _Claim]]:
    """Yield the claims by checkout, under a lock, and store what is changed in them."""
    path = _path(home)
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with path.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            claims = json.loads(stored := path.read_text())
        except (FileNotFoundError, ValueError):  # a power cut may empty it, and ends what listened on the ports too
            claims, stored = {}, ""
        yield claims
        if (changed := json.dumps(claims)) != stored:
            path.with_suffix(".part").write_text(changed)
            path.with_suffix(".part").replace(path)


def _free_ports(top: str, claimed: set[int]) -> int:
    """Return the first of ten free ports. Each checkout starts elsewhere, so that two users seldom meet."""
    start = zlib.crc32(os.fsencode(top)) % len(_FIRST_PORTS)
    for first in chain(_FIRST_PORTS[start:], _FIRST_PORTS[:start]):
        if first not in claimed and all(map(_is_free, range(first, first + _PORTS_EACH))):
            return first
    between = f"from {_FIRST_PORTS.start} to {_FIRST_PORTS.stop - 1}"
    raise FoxflowError("ELIMIT", f"no ten ports in a row are free {between}; run fewer worktrees at once")


def _is_free(port: int) -> bool:
    has_both = socket.has_dualstack_ipv6()
    with socket.socket(socket.AF_INET6 if has_both else socket.AF_INET) as probe:
        if has_both:
            probe.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
        try:
            probe.bind(("", port))
        except OSError:
            return False
    return True
