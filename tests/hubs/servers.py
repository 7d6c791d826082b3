"""Real hub servers, each on a free loopback port, with a password and a folder of its own."""

import os
import shutil
import socket
import subprocess

import pytest

from tests.workbench import eventually

PASSWORD = "s3cr3t/w0rd"
ENV = {"HUB_PASSWORD": PASSWORD}

_COMMANDS = {
    "redis": "redis-server --bind 127.0.0.1 --port {port} --dir . --appendonly yes --requirepass {password}",
    "nats": "nats-server --addr 127.0.0.1 --port {port} --jetstream --store_dir . --user default --pass {password}",
}
_READY = {"redis": "Ready to accept connections", "nats": "Server is ready"}


class NoServer:
    """For the hub in the database."""

    def __init__(self):
        self.settings = {}

    def start(self):
        pass

    def stop(self):
        pass


class Server:
    def __init__(self, kind, folder):
        pytest.importorskip(kind, reason=f"the `{kind}` extra is not installed")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        name, *arguments = _COMMANDS[kind].format(port=self.port, password=PASSWORD).split()
        if not (program := shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin")):
            pytest.skip(f"{name} is not installed")
        self.kind, self.folder, self._argv = kind, folder, [program, *arguments]
        self.settings = {"hub": f"{kind}://default@127.0.0.1:{self.port}", "password_env": "HUB_PASSWORD"}

    def start(self):
        log = self.folder / "log"
        with log.open("w") as output:
            self._process = subprocess.Popen(self._argv, cwd=self.folder, stdout=output, stderr=output)
        eventually(lambda: _READY[self.kind] in log.read_text() or self._process.poll() is not None)
        assert self._process.poll() is None, log.read_text()

    def stop(self):
        self._process.terminate()
        self._process.wait()


def configure(fox, **settings):
    fox.env |= ENV
    fox.write("foxflow.toml", "[events]\n" + "".join(f"{key} = {value!r}\n" for key, value in settings.items()))
