"""What has to be done for a new event, kind, key or method, so that forgetting it fails here."""

import dataclasses
import importlib
import pkgutil

import foxflow.daemon.methods
import foxflow.executors
from foxflow.cluster.transfer import policy_for_worker
from foxflow.daemon.method import HANDLERS
from foxflow.engine.plan import Step
from foxflow.engine.reuse.fingerprint import fingerprint
from foxflow.executors.kind import NodeKind
from foxflow.executors.registry import KINDS
from foxflow.model import events
from foxflow.model.event_records import EVENT_TYPES
from foxflow.model.policy import DEFAULT_POLICY, POLICY_KEYS, ForEach, Policy
from foxflow.protocol.methods import METHODS


def test_every_method_has_a_handler():
    assert sorted(HANDLERS) == sorted(METHODS)


def test_every_event_is_in_the_union_that_the_fold_is_checked_against():
    declared = {each for each in vars(events).values() if isinstance(each, type) and "name" in vars(each)}
    assert declared == set(EVENT_TYPES)


def test_every_kind_is_registered():
    modules = pkgutil.walk_packages(foxflow.executors.__path__, "foxflow.executors.")
    found = (vars(importlib.import_module(each.name)).values() for each in modules if "__main__" not in each.name)
    classes = {each for names in found for each in names if isinstance(each, type) and issubclass(each, NodeKind)}
    assert {each for each in classes if not each.__subclasses__()} == {type(kind) for kind in KINDS.values()}


def test_reuse_and_workers_see_exactly_the_keys_that_say_so():
    plain = Step("id", "label", "exec", {})
    for name, key in POLICY_KEYS.items():
        policy = Policy(**{name: ForEach([], "item") if name == "for_each" else "another value"})
        assert (fingerprint(dataclasses.replace(plain, policy=policy)) != fingerprint(plain)) == key.compared, name
        assert (policy_for_worker(policy) != DEFAULT_POLICY) == key.travels, name
