"""A session's id can be given to a stranger, whose processes are left alone."""

import asyncio
import subprocess
import time

import psutil

from foxflow.keeper.killer import ProcessKiller
from foxflow.keeper.sessions import Session
from foxflow.model.workspace import Workspace
from tests.workbench import is_alive


def test_a_session_whose_members_all_began_after_the_childs_end_is_not_the_attempts(tmp_path):
    workspace = Workspace(str(tmp_path), home=str(tmp_path / "state"))
    workspace.create()

    async def kill(session):
        killer = ProcessKiller(workspace)
        serving = asyncio.create_task(killer.serve())
        await killer.kill([], [session], [], lambda attempt: False, 0)
        serving.cancel()

    earlier = Session(0)
    earlier.on_reaped()
    time.sleep(0.03)  # start times are kept in ticks of 10 ms
    script = "sleep 600 >/dev/null & echo $!"
    with subprocess.Popen(["sh", "-c", script], start_new_session=True, stdout=subprocess.PIPE) as leader:
        orphan = psutil.Process(int(leader.stdout.read()))
    earlier.id, own = leader.pid, Session(leader.pid)
    own.on_reaped()
    try:
        asyncio.run(kill(earlier))
        assert is_alive(orphan.pid)
        asyncio.run(kill(own))
        assert not is_alive(orphan.pid)
    finally:
        if is_alive(orphan.pid):
            orphan.kill()
