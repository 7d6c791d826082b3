"""Writing a definition as a flow file that reads back as the same definition."""

from collections import defaultdict
from dataclasses import asdict

import yaml

from foxflow.model.flow import Definition, Edge
from foxflow.model.flowfile.reading import Need, takes_text
from foxflow.model.flowfile.yaml_reader import is_plain_text
from foxflow.model.language import KeyPath
from foxflow.model.values import Json, Object

_TAG = "tag:yaml.org,2002:"
_NO_WRAPPING = 2**30


def as_document(name: str, description: str, definition: Definition) -> Object:
    """Return a definition as the value of a flow file. Two are the same flow if their documents are equal."""
    needs: defaultdict[str, list[Json]] = defaultdict(list)
    for edge in definition.edges:
        needs[edge.target].append(_need(edge))
    nodes = {
        node.label: {"kind": node.kind, **({"needs": needs[node.label]} if node.label in needs else {}), **node.config}
        for node in definition.nodes
    }
    settings = dict(definition.settings)
    output = {"output": settings.pop("output")} if "output" in settings else {}
    heading = {"name": name, **({"description": description} if description else {})}
    document: Object = _as_read({**heading, **settings, "nodes": nodes, **output}, ())
    return document


def as_yaml(document: Object) -> str:
    return yaml.dump(document, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=_NO_WRAPPING)


def _as_read(value: Json, path: KeyPath) -> Json:
    """Return the value as it would be read back: `add-node` takes a number where a file would give text."""
    if isinstance(value, dict):
        return {key: _as_read(item, (*path, key)) for key, item in value.items()}
    if isinstance(value, list):
        return [_as_read(item, (*path, index)) for index, item in enumerate(value)]
    return str(value) if type(value) in (int, float) and takes_text(path) else value


def _need(edge: Edge) -> Json:
    keys = {key: getattr(edge, key) for key, default in asdict(Need()).items() if getattr(edge, key) != default}
    return {"from": edge.source, **keys} if keys else edge.source


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Json) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.Node:
        """Quote text by YAML 1.2's rules. PyYAML has those of 1.1, which leave out `1e3` and `0o7`."""
        style = "|" if "\n" in text else None if is_plain_text(text) else '"'
        return self.represent_scalar(f"{_TAG}str", text, style)

    def represent_array(self, items: list[Json]) -> yaml.Node:
        flat = not any(isinstance(item, dict | list) or (isinstance(item, str) and "\n" in item) for item in items)
        return self.represent_sequence(f"{_TAG}seq", items, flow_style=flat)


_Dumper.add_representer(str, _Dumper.represent_text)
_Dumper.add_representer(list, _Dumper.represent_array)
