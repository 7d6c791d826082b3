"""The declarations are whole, and the daemon serves each of them."""

from dataclasses import is_dataclass
from typing import get_args

from foxflow.daemon.methods.registry import METHODS as HANDLERS
from foxflow.engine.scheduler.state import NodeState
from foxflow.model.language import Settings
from foxflow.protocol import methods
from foxflow.protocol.fields import NodeStateName


def test_each_method_has_a_constant_of_its_name_and_a_dataclass_of_parameters():
    for name, method in methods.METHODS.items():
        assert getattr(methods, name.upper().replace(".", "_")) is method
        assert is_dataclass(method.params_type)
        assert issubclass(method.params_type, Settings)


def test_each_method_has_a_handler():
    assert HANDLERS.keys() == methods.METHODS.keys()


def test_the_node_states_are_the_engines():
    assert set(get_args(NodeStateName)) == set(NodeState)
