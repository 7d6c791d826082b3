"""Building a flow's document in code. The daemon checks it."""

import inspect
from collections.abc import Mapping
from copy import deepcopy
from typing import Any, get_origin

from foxflow.executors.skills.function import reference_to
from foxflow.model.errors import FoxflowError
from foxflow.model.language import KeyPath, dotted
from foxflow.model.values import Json, Object
from foxflow.sdk.conversion import as_json, schema_of


class Flow:
    """A flow, with the keys of a flow file. A type stands for its JSON Schema, and a skill for its `function`."""

    def __init__(self, name: str, /, **keys: Any) -> None:
        self._document: Object = {"name": name, "nodes": {}, **_as_document(keys, ())}

    def add(self, label: str, kind: str, /, **keys: Any) -> str:
        """Add a node. Returns its label, for another's `needs`."""
        nodes = self._document["nodes"]
        if label in nodes:
            raise FoxflowError("EALREADY", f"the flow {self._document['name']!r} already has a node {label!r}")
        nodes[label] = {"kind": kind, **_as_document(keys, ("nodes", label))}
        return label

    def document(self) -> dict[str, Any]:
        """Return a copy of the flow as plain JSON values. Written out, it is a flow file."""
        return deepcopy(self._document)


def _as_document(value: object, at: KeyPath) -> Json:
    if isinstance(value, Mapping):
        return {key: _as_document(each, (*at, key)) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_as_document(each, (*at, index)) for index, each in enumerate(value)]
    if isinstance(value, type) or get_origin(value):
        return schema_of(value, dotted(at))
    if inspect.isfunction(value):
        return reference_to(value)
    return as_json(value, dotted(at))
