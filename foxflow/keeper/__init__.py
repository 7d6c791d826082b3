"""The keeper: the process that owns every child, so that children outlive the daemon.

It knows nothing of flows. A *group* holds one opaque value and has *attempts*; an attempt has one process for each of
its *turns*. `server.py` is the protocol, and `link.py` the daemon's end of it.
"""

PROTOCOL = 2
"""Raised whenever an operation is added or changed. A daemon adopts any keeper that is not newer than itself."""

SOCKET = "keeper.sock"
