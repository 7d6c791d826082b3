"""A real disk that fills up: a small tmpfs, in a mount namespace that only the test's processes share."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.workbench import Workbench, command, eventually, held_until

EXTERNAL = {"nodes": {"a": {"kind": "agent", "agent": "external"}}}


class Disk:
    def __init__(self, pid, mount_point):
        self.enter = ["nsenter", f"--target={pid}", "--user", "--mount", "--preserve-credentials"]
        self._mount_point = mount_point
        self._ballast = Path(f"/proc/{pid}/root{mount_point}/ballast")

    def mount(self, options):
        subprocess.run([*self.enter, "mount", "-t", "tmpfs", "-o", options, "tmpfs", self._mount_point], check=True)

    def fill(self):
        with pytest.raises(OSError, match="No space"):
            self._ballast.write_bytes(bytes(2**23))

    def clear(self):
        self._ballast.unlink()


@pytest.fixture
def disk(fox, monkeypatch):
    if not shutil.which("unshare"):
        pytest.skip("util-linux is not installed")
    argv = ["unshare", "--map-root-user", "--mount", "sh", "-c", "echo; exec cat"]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("user namespaces are not permitted")
        (state_home := fox.home / "disk").mkdir()
        disk = Disk(holder.pid, state_home)
        disk.mount("size=4m")
        fox.env["FOXFLOW_STATE_HOME"] = str(state_home)
        seen_from_outside = Path(f"/proc/{holder.pid}/root{state_home}")
        monkeypatch.setattr(Workbench, "state_home", seen_from_outside)
        fox.program = (*disk.enter, "env", f"--chdir={fox.root}", *fox.program)
        yield disk
        fox.close()


def test_a_full_disk_acknowledges_nothing_and_work_goes_on_once_there_is_room(fox, disk):
    fox.start({"nodes": {**EXTERNAL["nodes"], "b": held_until("go", "echo ran >> count")}})
    fox.reach(a="waiting", b="running")
    disk.fill()
    push = ("flow", "output", "f", "--node", "a", "--data")
    assert "full" in fox.fails("EIO", *push, ["lost" * 10_000])["message"]
    disk.clear()
    fox.ok(*push, ["kept"])
    fox.write("go", "")
    assert fox.ok("flow", "wait", "f")["output"] == {"a": ["kept"], "b": ""}
    assert fox.line("count") == "ran"


def test_output_that_the_disk_has_no_room_for_is_no_result(fox, disk):
    fox.start({"nodes": {"a": command("head -c 8000000 /dev/zero; echo > printed")}})
    fox.line("printed")
    disk.mount("remount,size=32m")
    eventually(lambda: '"failed"' in fox.cli("flow", "runs").stdout)
    assert "No space left" in fox.fails("EIO", "flow", "wait", "f")["message"]


def test_a_read_only_disk_is_named_as_the_cause(fox, disk):
    flow = {"nodes": {"a": command("echo done")}}
    fox.run(flow)
    fox.ok("daemon", "stop")
    eventually(lambda: not fox.processes())
    disk.mount("remount,ro")
    assert "Read-only file system" in fox.run_fails("EIO", flow)["message"]
    disk.mount("remount,rw")
    assert fox.run(flow) == "done"
