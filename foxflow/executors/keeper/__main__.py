"""`python -m foxflow.executors.keeper WORKSPACE FD`, where FD is a listening socket. Only a daemon runs this."""

import asyncio
import logging
import os
import signal
import socket
import sys

from foxflow.executors.keeper.brand import set_brand
from foxflow.executors.keeper.launch import raise_descriptor_limit
from foxflow.executors.keeper.server import Keeper
from foxflow.model.workspace import Workspace


def main() -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    raise_descriptor_limit()
    set_brand(None)
    for inherited in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        signal.signal(inherited, signal.SIG_DFL)  # children would go on ignoring what `nohup` or `&` ignored
    bytes(2**20)  # once glibc has freed a block this large, it stops mapping fresh pages for each of asyncio's reads
    listener = socket.socket(fileno=int(sys.argv[2]))
    listener.set_inheritable(False)
    asyncio.run(Keeper(Workspace(sys.argv[1])).serve(listener))


if __name__ == "__main__":
    main()
