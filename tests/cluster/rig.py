"""Workers around a workbench, each with a directory, a home and an environment of its own."""

import json
import signal
import subprocess
import uuid

from tests.workbench import PATIENCE, Workbench, command, eventually


class Worker(Workbench):
    def __init__(self, cluster, name):
        (base := cluster.base / name).mkdir()
        super().__init__(base)
        self.name, self.log = name, base / "log"
        self.env |= cluster.server.env | {"SHARED": str(cluster.fox.root), "WORKER": name}
        self.queue = cluster.queue

    def launch(self, *flags, is_heard):
        with self.log.open("w") as log:
            options = {"stdin": subprocess.DEVNULL, "stdout": log if is_heard else subprocess.PIPE, "stderr": log}
            self.process = self.spawn("worker", "--queue", self.queue, "--name", self.name, *flags, **options)
        if not is_heard:
            self.process.stdout.close()

    def says(self, text):
        eventually(lambda: text in self.log.read_text() or self.process.poll() is not None)
        assert text in self.log.read_text()

    def close(self):
        try:
            self.process.send_signal(signal.SIGTERM)
            assert self.process.wait(PATIENCE) in (0, -signal.SIGKILL), self.log.read_text()
            eventually(lambda: not self.processes())
        finally:
            for process in self.processes():
                process.kill()
        assert all(json.loads(line)["status"] == "progress" for line in self.log.read_text().splitlines())


class Cluster:
    def __init__(self, fox, server, base):
        self.fox, self.server, self.base = fox, server, base
        self.queue = uuid.uuid4().hex
        self.workers = {}
        fox.env |= server.env | {"SHARED": str(fox.root)}

    def add(self, *names, slots=2, clone=None, env=None, is_heard=True):
        for name in names:
            worker = self.workers[name] = Worker(self, name)
            worker.env |= env or {}
            if clone:
                subprocess.run(["git", "clone", "-q", clone, worker.root], env=worker.env, check=True)
            worker.launch("--slots", str(slots), is_heard=is_heard)
        for name in names if is_heard else ():
            self.workers[name].says("is on the queue")
        return self.workers[names[0]]

    def flow(self, nodes, **keys):
        return {"defaults": {"runs_on": self.queue}, "nodes": nodes, **keys}

    def starts(self):
        """The address, worker and pid of each `held` node that has started."""
        path = self.fox.root / "starts"
        return [line.split() for line in path.read_text().splitlines()] if path.exists() else []

    def started(self, count):
        eventually(lambda: len(self.starts()) >= count)
        return self.starts()

    def release(self):
        self.fox.write("go", "")

    def logged(self, text, count=1):
        """Wait until the run's log has this text so often. One follower costs far less than asking again and again."""
        path = self.base / "followed"
        with path.open("w") as file, self.fox.spawn("flow", "logs", "f", "--follow", stdout=file) as follower:
            try:
                eventually(lambda: sum(text in line for line in path.read_text().splitlines()) >= count)
            finally:
                follower.kill()

    def close(self):
        self.release()
        for worker in self.workers.values():
            worker.close()


def held(then="true", **keys):
    """It notes its start in the daemon's workspace, and goes on once that has a file named `go`."""
    note = 'echo "$FOXFLOW_NODE_ID ${WORKER:-home} $$" >> "$SHARED/starts"'
    return command(f'{note}; until [ -e "$SHARED/go" ]; do sleep 0.1; done; {then}', **keys)


def publish(git, *paths):
    git("add", *paths)
    git("-c", "user.name=Fox", "-c", "user.email=fox@example.com", "commit", "-qm", "More")
    git("push", "-q", "origin", "HEAD")
