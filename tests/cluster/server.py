"""A real Temporal server on loopback, with its database in a folder. The benchmark uses it too."""

import os
import shutil
import socket
import subprocess
from pathlib import Path

from tests.workbench import eventually

_INSTALLED = Path(__file__).parents[2] / ".temporal/bin"
PROGRAM = shutil.which("temporal", path=f"{_INSTALLED}:{os.environ['PATH']}")
ABSENCE = "Temporal's CLI is not installed; `make temporal` installs it"


class Server:
    def __init__(self, folder):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.folder = Path(folder)
        self.env = {"TEMPORAL_ADDRESS": f"127.0.0.1:{self.port}"}

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.kill()

    def start(self):
        log = self.folder / "log"
        options = f"--headless --ip 127.0.0.1 --port {self.port} --db-filename temporal.db --log-level error".split()
        with log.open("w") as output:
            self.process = subprocess.Popen(
                [PROGRAM, "server", "start-dev", *options],
                cwd=self.folder,
                env={"HOME": str(self.folder)},
                stdout=output,
                stderr=output,
            )
        eventually(lambda: "Server:" in log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, log.read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()
