import os
import signal

from foxflow.daemon.triggers.post import LONGEST_QUEUE
from tests.workbench import eventually, is_alive

GATED = {"hold": {"kind": "gate", "prompt": "Go on?", "when": "inputs.trigger.data == 0"}}


def test_each_event_fires_once_and_in_order_across_a_full_queue_and_a_crash(rig):
    rig.apply()
    rig.call("event.emit", name="tick", data="before it was armed")
    rig.apply({"event": "tick"}, nodes=GATED, output="{{ inputs.trigger.data }}")
    rig.call("event.emit", name="another", data=-1)
    numbers = list(range(LONGEST_QUEUE + 3))
    for number in numbers:
        rig.call("event.emit", name="tick", data=number)
    eventually(lambda: rig.triggers()[0]["queued"] == LONGEST_QUEUE)
    rig.call("flow.answer", run="f", node="hold", approve=True)
    eventually(lambda: len(rig.runs()) > 2)
    os.kill(pid := rig.call("daemon.status")["pid"], signal.SIGKILL)
    eventually(lambda: not is_alive(pid))
    assert rig.outputs(len(numbers)) == numbers

    rig.call("trigger.disable", flow="f")
    rig.call("event.emit", name="tick", data="while it was off")
    rig.call("trigger.enable", flow="f")
    rig.call("event.emit", name="tick", data="last")
    assert rig.outputs(len(numbers) + 1) == [*numbers, "last"]
