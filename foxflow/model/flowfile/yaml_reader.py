"""YAML 1.2 and JSON text as plain JSON values that remember their lines.

Reading has three steps: text becomes libyaml's events, events become a graph of nodes in which an alias is a shared
node, and the graph is expanded into a value. Limits are checked while the graph is built, before anything is expanded.
No step recurses, unlike PyYAML's own composer, which overflows the C stack on deep nesting.
"""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import yaml

from foxflow.model.errors import FoxflowError, suggest
from foxflow.model.language import KeyPath
from foxflow.model.values import Json, encode, parse, replace_surrogates

_CORE = "tag:yaml.org,2002:"
_FORMS = {
    "null": "null|Null|NULL|~|",
    "bool": "true|True|TRUE|false|False|FALSE",
    "int": "[-+]?[0-9]+|0o[0-7]+|0x[0-9a-fA-F]+",
    "float": r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?|[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN)",
}
_NOT_TEXT = re.compile("|".join(f"(?P<{kind}>{form})" for kind, form in _FORMS.items()))
_JSON_TOKEN = re.compile(r'"(?:[^"\\]++|\\.)*+"|[][{}]|\r\n?|\n|[-+.\w]+')
_BRACKETS: dict[str, yaml.Event] = {
    "{": yaml.MappingStartEvent(None, None, True),
    "}": yaml.MappingEndEvent(),
    "[": yaml.SequenceStartEvent(None, None, True),
    "]": yaml.SequenceEndEvent(),
}
_SYNTAX_HINTS = {  # by what the line at fault looks like
    r"^ *\t": "indent with spaces, not tabs",
    r"(?:^ *|[-:])\xa0": "replace the no-break space (U+00A0) with an ordinary one",
    r"^```": "remove the Markdown code fence",
    r"(?:^|[-:,\[]) *\{[{%]": 'a value that begins with {{ or {% needs quotes, as in "{{ data }}"',
    r"^[^\"']*: +[^\"'\[{ ].*:(?: |$)": "a value that contains ': ' needs quotes",
    r"\[[^\"']*\{\{": "inside [ ], a value that contains {{ needs quotes",
}


class _Scalar(NamedTuple):
    line: int
    text: str
    plain: bool
    tag: str | None


class _Entry(NamedTuple):
    line: int
    node: "_Scalar | _Collection"


@dataclass(slots=True)
class _Collection:
    """A mapping, or a sequence, whose keys are its indexes."""

    is_mapping: bool
    entries: dict[str | int, _Entry] = field(default_factory=dict)
    height: int = 1


@dataclass(frozen=True)
class Document:
    """The value of a YAML or JSON text, with the line on which each part was written."""

    value: Json
    problems: list[tuple[int, str]]
    """Faults that did not stop the reading, in the order of their lines."""
    _root: _Entry = field(repr=False)

    def line(self, path: KeyPath) -> int:
        """Return the line, from 1, of that key or element, else of the nearest enclosing one."""
        entry = self._root
        for key in path:
            if isinstance(entry.node, _Scalar) or key not in entry.node.entries:
                break
            entry = entry.node.entries[key]
        return entry.line


def read_yaml(text: str, *, size: int, depth: int, verbatim: Callable[[KeyPath], bool] = lambda _: False) -> Document:
    """Read one document. Raises `EPARSE` or `ELIMIT`, with `details.line`.

    Keys are always the text that was typed. So is an unquoted number, boolean or null where `verbatim` says so.
    """
    text = replace_surrogates(text.removeprefix("\ufeff"))
    if len(text.encode()) > size:
        raise _error_at(f"the file is over the {size:,} bytes of limits.file_size", 1, limit=True)
    graph = _GraphBuilder(text, size, depth)
    root = graph.build(_json_events(text) if _is_json(text) else _yaml_events(text))
    value = _expand(root.node, verbatim, graph.problems)
    return Document(value, sorted(graph.problems), root)


def is_plain_text(text: str) -> bool:
    """Say whether text is still text when it is written without quotes."""
    return not _NOT_TEXT.fullmatch(text)


def _is_json(text: str) -> bool:
    try:
        parse(text, "the file")
    except FoxflowError:
        return False
    return True


def _json_events(text: str) -> Iterator[tuple[int, yaml.Event]]:
    """Yield the events of valid JSON, of which libyaml refuses some: surrogate pairs, long keys, leading tabs."""
    line = 1
    for match in _JSON_TOKEN.finditer(text):
        token = match[0]
        if token.isspace():
            line += 1
        elif token in _BRACKETS:
            yield line, _BRACKETS[token]
        elif token.startswith('"'):
            yield line, yaml.ScalarEvent(None, None, (False, True), json.loads(token), style='"')
        else:
            yield line, yaml.ScalarEvent(None, None, (True, False), token)


def _yaml_events(text: str) -> Iterator[tuple[int, yaml.Event]]:
    line = 1
    try:
        for event in yaml.parse(text, yaml.CBaseLoader):
            line = event.start_mark.line + 1 if event.start_mark else line
            yield line, event
    except yaml.MarkedYAMLError as error:
        # A key without a colon is noticed only at the next token, which may be lines further on.
        mark = error.context_mark if "simple key" in str(error.context) else error.problem_mark
        line = mark.line + 1 if mark else line
        if "nesting depth" in str(error.problem):  # libyaml scans ahead of its events, and may meet its own limit first
            raise _error_at("the file is nested past limits.value_depth", line, limit=True) from None
        start = f" {error.context} from line {error.context_mark.line + 1}" if error.context_mark else ""
        raise _syntax_error(f"{error.problem}{start}", text, line) from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise _error_at(f"{error.reason}: remove U+{error.character:04X}, or write it as an escape", line) from None
    except UnicodeDecodeError:
        raise _error_at("a tag's %-escapes are not UTF-8", line) from None


@dataclass(slots=True)
class _OpenCollection:
    """A collection whose end has not been read yet."""

    node: _Collection
    line: int
    anchor: str | None
    size_before: int
    key: _Scalar | None = None
    merges: list[_Collection] = field(default_factory=list)


class _GraphBuilder:
    """Builds nodes from events, and counts the size that they will have once aliases are expanded."""

    def __init__(self, text: str, size: int, depth: int) -> None:
        self.problems: set[tuple[int, str]] = set()
        self._text = text
        self._max_size = size
        self._max_depth = depth
        self._size = 0
        self._anchors: dict[str, tuple[_Scalar | _Collection, int]] = {}
        self._open: list[_OpenCollection] = []
        self._root: _Entry | None = None

    def build(self, events: Iterable[tuple[int, Any]]) -> _Entry:
        for line, event in events:
            if isinstance(event, yaml.ScalarEvent):
                self._scalar(line, event)
            elif isinstance(event, yaml.CollectionStartEvent):
                self._start(line, event)
            elif isinstance(event, yaml.CollectionEndEvent):
                self._end()
            elif isinstance(event, yaml.AliasEvent):
                self._alias(line, str(event.anchor))
            elif isinstance(event, yaml.DocumentStartEvent) and self._root:
                raise _error_at("a second document begins here, and a file holds only one; remove the ---", line)
        return self._root or _Entry(1, _Scalar(1, "", False, f"{_CORE}null"))

    def _scalar(self, line: int, event: yaml.ScalarEvent) -> None:
        node = _Scalar(line, event.value, not event.style, self._tag(line, event.tag, "str", *_FORMS))
        size = len(node.text) + 1
        if event.anchor:
            self._anchors[event.anchor] = node, size
        self._add_size(line, size)
        self._place(line, node)

    def _start(self, line: int, event: yaml.CollectionStartEvent) -> None:
        node = _Collection(isinstance(event, yaml.MappingStartEvent))
        self._tag(line, event.tag, "map" if node.is_mapping else "seq")
        if event.anchor:
            self._anchors.pop(event.anchor, None)
        self._open.append(_OpenCollection(node, line, event.anchor, self._size))
        self._check_depth(line, len(self._open))
        self._add_size(line, 1)

    def _end(self) -> None:
        ended = self._open.pop()
        node = ended.node
        if ended.merges:
            inherited: dict[str | int, _Entry] = {}
            for source in ended.merges:
                for key, entry in source.entries.items():
                    inherited.setdefault(key, entry)
            node.entries = inherited | node.entries
        inner = (entry.node.height for entry in node.entries.values() if isinstance(entry.node, _Collection))
        node.height = 1 + max(inner, default=0)
        self._check_depth(ended.line, node.height)
        if ended.anchor:
            self._anchors.setdefault(ended.anchor, (node, self._size - ended.size_before))
        self._place(ended.line, node)

    def _alias(self, line: int, name: str) -> None:
        if name in self._anchors:
            node, size = self._anchors[name]
            self._add_size(line, size)
            self._place(line, node)
        elif any(each.anchor == name for each in self._open):
            raise _error_at(f"*{name} contains itself, so it is nested past limits.value_depth", line, limit=True)
        else:
            raise _error_at(f"no anchor &{name} comes before *{name}{suggest(name, self._anchors)}", line)

    def _place(self, line: int, node: _Scalar | _Collection) -> None:
        if not self._open:
            self._root = _Entry(line, node)
            return
        parent = self._open[-1]
        if not parent.node.is_mapping:
            parent.node.entries[len(parent.node.entries)] = _Entry(line, node)
        elif parent.key:
            self._pair(parent, parent.key, node)
            parent.key = None
        elif isinstance(node, _Scalar):
            parent.key = node._replace(line=line)
        else:
            raise _syntax_error("a key must be text, not a list or an object", self._text, line)

    def _pair(self, parent: _OpenCollection, key: _Scalar, node: _Scalar | _Collection) -> None:
        if key.plain and key.text == "<<":
            several = node.entries.values() if isinstance(node, _Collection) and not node.is_mapping else None
            for source in [node] if several is None else [entry.node for entry in several]:
                if isinstance(source, _Collection) and source.is_mapping:
                    parent.merges.append(source)
                else:
                    self.problems.add((key.line, "<< takes an object or a list of objects, as in <<: *name"))
            return
        if earlier := parent.node.entries.get(key.text):
            self.problems.add(
                (key.line, f"the key {key.text!r} is on line {earlier.line} and again on line {key.line}")
            )
        parent.node.entries[key.text] = _Entry(key.line, node)

    def _tag(self, line: int, tag: str | None, *kinds: str) -> str | None:
        """Return the tag, if it is one of these kinds. A bare `!` is not: `run: ! grep x` would silently lose it."""
        if tag is None or tag in [_CORE + kind for kind in kinds]:
            return tag
        self.problems.add((line, f"unknown tag {tag.replace(_CORE, '!!')}; a value that begins with ! needs quotes"))
        return f"{_CORE}str"

    def _add_size(self, line: int, size: int) -> None:
        self._size += size
        if self._size > self._max_size:
            message = f"with its aliases expanded, the file is over the {self._max_size:,} bytes of limits.file_size"
            raise _error_at(message, line, limit=True)

    def _check_depth(self, line: int, depth: int) -> None:
        if depth > self._max_depth:
            raise _error_at(
                f"the file is nested past the {self._max_depth} levels of limits.value_depth", line, limit=True
            )


def _expand(root: _Scalar | _Collection, verbatim: Callable[[KeyPath], bool], problems: set[tuple[int, str]]) -> Json:
    """Turn the graph into a value, in which each use of an alias has a copy of its own."""
    unfilled: list[tuple[KeyPath, _Collection, Json]] = []

    def value_of(node: _Scalar | _Collection, path: KeyPath) -> Json:
        if isinstance(node, _Collection):
            container = {} if node.is_mapping else [None] * len(node.entries)
            unfilled.append((path, node, container))
            return container
        if node.tag:
            kind = node.tag.removeprefix(_CORE)
        elif node.plain and (match := _NOT_TEXT.fullmatch(node.text)) and not verbatim(path):
            kind = str(match.lastgroup)
        else:
            return node.text
        try:
            return _convert(kind, node.text)
        except ValueError:
            problems.add((node.line, f"{node.text[:60]!r} is no {kind} that JSON can hold; quote it if it is text"))
            return node.text

    value = value_of(root, ())
    while unfilled:
        path, node, container = unfilled.pop()
        for key, entry in node.entries.items():
            container[key] = value_of(entry.node, (*path, key))
    return value


def _convert(kind: str, text: str) -> Json:
    """Return a scalar's value under the core schema. Raises `ValueError`."""
    if kind == "str":
        return text
    if not re.fullmatch(_FORMS[kind], text):
        raise ValueError(text)
    if kind == "null":
        return None
    if kind == "bool":
        return text.lower() == "true"
    number = float(text) if kind == "float" else int(text, 0 if text.startswith(("0o", "0x")) else 10)
    encode(number)  # refuses infinity, and integers too long to print
    return number


def _syntax_error(problem: str, text: str, line: int) -> FoxflowError:
    lines = text.splitlines()
    line = min(line, len(lines))  # libyaml puts the end of the text on a line of its own
    cause = next(
        (f"; {cause}" for pattern, cause in _SYNTAX_HINTS.items() if re.search(pattern, lines[line - 1][:200])), ""
    )
    if not cause and line > 1 and ":\xa0" in lines[line - 2]:  # that is no key, but text that runs on into this line
        cause = f"; line {line - 1} has a no-break space (U+00A0)"
    return _error_at(problem + cause, line)


def _error_at(message: str, line: int, *, limit: bool = False) -> FoxflowError:
    return FoxflowError("ELIMIT" if limit else "EPARSE", message, {"line": line})
