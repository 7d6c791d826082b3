import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.workbench import PATIENCE, eventually, script_agent


@pytest.mark.parametrize(
    "take_away", [shutil.rmtree, lambda root: root.rename(root.with_name("moved"))], ids=["deleted", "moved"]
)
def test_an_idle_daemon_ends_with_its_workspace(fox, take_away):
    fox.ok("flow", "create", "--name", "f")
    socket = Path(fox.ok("daemon", "status")["socket"])
    take_away(fox.root)
    eventually(lambda: not fox.processes())
    assert not fox.root.exists()
    assert not socket.parent.exists()


def test_an_agent_that_cleans_the_state_away_ends_its_run_with_the_cause(fox):
    subprocess.run(["git", "init", "--quiet"], cwd=fox.root, env=fox.env, check=True)
    fox.start({"nodes": {"a": script_agent("wait_for('go'); os.system('git clean -fdx'); wait_for('nothing')")}})
    with fox.spawn("flow", "logs", "f", "--follow") as follower:
        follower.stdout.readline()
        fox.write("go", "")
        follower.wait(PATIENCE)
        error = json.loads(follower.stdout.readlines()[-1])["error"]
    assert (error["code"], "git clean" in error["message"]) == ("EIO", True), error
    eventually(lambda: not fox.processes())
