import os
import plistlib
import re
import subprocess

from foxflow.daemon.service_files import systemd_unit
from foxflow.model.state_directory import State
from foxflow.model.workspace import Workspace
from tests.workbench import PATIENCE, eventually, held_until, is_alive


def test_a_systemd_unit_holds_any_path():
    unit = systemd_unit(Workspace.of(State(os.fsdecode(b'/a b/"$X"\\%h\n\xff'), "/project")), "/50%/$bin")
    assert r' "/a b/\x22$$X\x22\x5c%%h\x0a\xff" "--supervised"' + "\n" in unit
    assert re.findall("^(?:Environment|KillMode).*", unit, re.M) == [
        'Environment="PATH=/50%%/$bin"',
        "KillMode=process",
    ]


def test_the_service_takes_over_and_leaves_a_run_alone(rig):
    fox = rig.fox
    fox.start({"nodes": {"hold": held_until("go", "echo once >> count")}})
    earlier = rig.call("daemon.status")["pid"]
    command = plistlib.loads(fox.cli("daemon", "unit", "--launchd").stdout.encode())["ProgramArguments"]
    with subprocess.Popen(command, env=fox.env, stdout=subprocess.DEVNULL) as service:
        try:
            eventually(lambda: not is_alive(earlier))
            assert rig.call("daemon.status")["pid"] == service.pid
        finally:
            service.terminate()
        assert service.wait(PATIENCE) == 0
    fox.write("go", "")
    fox.ok("flow", "wait", "f")
    assert fox.line("count") == "once"
