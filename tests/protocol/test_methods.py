"""The declarations are whole, and the daemon serves each of them."""

import re
import subprocess
import sys
from dataclasses import is_dataclass
from pathlib import Path
from typing import get_args

from foxflow.engine.scheduler.state import NodeState
from foxflow.model.language import Settings
from foxflow.protocol import methods
from foxflow.protocol.fields import NodeStateName
from scripts import rpc_reference

MISTAKES = """
from foxflow.cli import render
from foxflow.cli.command import CommandClient, command
from foxflow.protocol import methods
from foxflow.protocol.inspection import RunCost


@command("cost", view=lambda: render.inspection.cost)
def cost(client: CommandClient) -> RunCost:
    client.call(methods.FLOW_COST, flow="f")  # wrong
    client.call(methods.FLOW_COST, run=1)  # wrong
    client.call(methods.FLOW_COST)  # wrong
    client.call(methods.FLOW_COST, run="f")["nothing"]  # wrong
    for entry in client.stream(methods.FLOW_LOGS, run="f"):
        entry["meta"]["seq"] + "1"  # wrong
    return client.call(methods.FLOW_COST, run="f")


@command("cost", view=lambda: render.inspection.diff)  # wrong
def mismatched(client: CommandClient) -> RunCost:
    return client.call(methods.FLOW_COST, run="f")
"""


def test_each_method_has_a_constant_of_its_name_and_a_dataclass_of_parameters():
    for name, method in methods.METHODS.items():
        assert getattr(methods, name.upper().replace(".", "_")) is method
        assert is_dataclass(method.params_type)
        assert issubclass(method.params_type, Settings)


def test_the_node_states_are_the_engines():
    assert set(get_args(NodeStateName)) == set(NodeState)


def test_the_reference_is_current():
    assert rpc_reference.PAGE.read_text() == rpc_reference.reference(), "run `make docs`"


def test_mypy_checks_calls_and_views(tmp_path):
    sample = tmp_path / "sample.py"
    sample.write_text(MISTAKES)
    root = Path(__file__).parents[2]
    checked = subprocess.run([sys.executable, "-m", "mypy", sample], cwd=root, capture_output=True, text=True)
    refused = {int(line) for line in re.findall(r"sample\.py:(\d+): error", checked.stdout)}
    assert refused == {number for number, line in enumerate(MISTAKES.splitlines(), 1) if "# wrong" in line}
