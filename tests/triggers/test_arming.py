import os
import signal
import subprocess
import sys

import jsonschema
import pytest
import yaml

from foxflow.engine.planning.file_schema import file_schema
from tests.triggers.rig import ECHO, hook
from tests.workbench import eventually, is_alive

YEARLY = {"cron": "0 0 1 1 *", "timezone": "Asia/Tokyo"}


def test_validate_gives_each_fault_its_line(fox):
    shapes = """
        nodes: {a: {kind: exec, run: "true"}}
        triggers:
          - cron: "61 * * * *"
          - {cron: "0 0 * * *", timezone: Mars/Olympus}
          - {cron: "0 0 * * *", overlp: skip}
          - watch: [../x]
          - webhook: open
          - {cron: "0 0 * * *", watch: x}
          - cron: "0 0 * * 1#2/3"
    """
    values = """
        nodes: {a: {kind: exec, run: "true"}}
        inputs: {n: {type: integer}}
        triggers:
          - {watch: x}
          - {watch: x, inputs: {n: one}}
          - {watch: x, inputs: {n: "{{ 1 }}"}}
    """
    error = fox.fails("EARG", "validate", fox.flow_file(shapes), fox.flow_file(values, "g.yaml"))
    expected = [
        (3, "triggers[0].cron: '61 * * * *' is not a schedule"),
        (4, "not a time zone"),
        (5, "did you mean 'overlap'"),
        (6, "within the workspace"),
        (7, "either `token_env` or `signature_env`"),
        (8, "exactly one of"),
        (9, "is not a schedule"),
        (4, "needs a value for the input 'n'"),
        (5, "integer"),
        (6, "is not rendered"),
    ]
    for problem, (line, words) in zip(error["details"]["problems"], expected, strict=True):
        assert (problem["line"], words in problem["message"]) == (line, True), problem


def test_the_schema_knows_triggers():
    schema = jsonschema.Draft7Validator(file_schema())
    schema.validate({"nodes": ECHO, "triggers": [YEARLY, {"watch": "*.md"}, {"watch": ["a"], "debounce": 2}, hook()]})
    for wrong in ({}, YEARLY | {"overlap": "never"}, YEARLY | {"debounce": 1}):
        assert not schema.is_valid({"nodes": ECHO, "triggers": [wrong]})


def test_only_apply_arms(rig):
    flow = {"inputs": {}, "triggers": [YEARLY, {"watch": "*.md"}], "nodes": ECHO}
    assert rig.fox.run(flow) == {"trigger": None}
    assert rig.triggers() == []
    assert [each["state"] for each in rig.call("flow.apply", file="f.yaml")["triggers"]] == ["armed", "armed"]
    assert yaml.safe_load(rig.call("flow.export", flow="f")["text"])["triggers"] == flow["triggers"]
    assert [each["outdated"] for each in rig.triggers()] == [False, False]
    rig.call("run", file=rig.fox.flow_file(flow | {"triggers": [YEARLY]}))
    assert [each["outdated"] for each in rig.triggers()] == [True, True]
    rig.fox.fails("ENOTFOUND", "trigger", "disable", "f", "3")
    assert rig.apply() == rig.triggers() == []


@pytest.mark.parametrize("ending", ["stop", "disarm"])
def test_an_armed_daemon_stays_and_comes_back(rig, ending):
    fox = rig.fox
    fox.limits(daemon_idle=1)
    rig.apply(YEARLY)
    for _ in range(2):
        os.kill(pid := rig.call("daemon.status")["pid"], signal.SIGKILL)
        fox.limits(daemon_idle=0)
        eventually(lambda pid=pid: not is_alive(pid))
        assert rig.triggers()[0]["next_at"].endswith("-12-31T15:00:00.000Z")
    keeper = rig.call("daemon.status")["keeper_pid"]
    fox.ok("daemon", "stop") if ending == "stop" else rig.apply()
    eventually(lambda: [process.pid for process in fox.processes()] == ([keeper] if ending == "stop" else []))
    fox.limits(daemon_idle=60)  # or a daemon would be gone before the workbench could call it


def test_a_daemon_without_triggers_imports_none_of_their_libraries():
    libraries = {"cronsim", "watchfiles", "h11", "starlette", "uvicorn"}
    code = f"import sys, foxflow.daemon.__main__; print(sorted({libraries} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
