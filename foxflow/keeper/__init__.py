"""The keeper: the process that owns every child, so that children outlive the daemon.

It knows nothing of flows. A *group* holds one opaque value and has *attempts*; an attempt has one process for each of
its *turns*. `messages.py` declares the operations, `server.py` serves them, and `client.py` is the daemon's end.
"""

PROTOCOL = 3
"""Raised whenever an operation is added or changed. A daemon adopts any keeper that is not newer than itself."""

SOCKET = "keeper.sock"
