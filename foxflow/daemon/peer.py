"""Who is at the other end of a Unix socket."""

import socket
import struct
import sys
from typing import Any

_SOL_LOCAL, _LOCAL_PEERCRED, _XUCRED_SIZE = 0, 1, 76


def peer_uid(connection: Any) -> int:
    """Linux gives `pid, uid, gid`, and macOS `version, uid, …`."""
    asked = (
        (socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        if sys.platform == "linux"
        else (_SOL_LOCAL, _LOCAL_PEERCRED, _XUCRED_SIZE)
    )
    return int(struct.unpack_from("II", connection.getsockopt(*asked))[1])
