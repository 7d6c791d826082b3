"""JSON as a Markdown report: headings, tables, lists and paragraphs, chosen by the value's shape.

Data is escaped so that it cannot change the document around it, or become HTML. Only what would take effect is
escaped, because reports are also read as plain text.
"""

import re
from collections.abc import Iterator
from textwrap import dedent

from foxflow.model.values import Json, Object, as_text

_TOP_LEVEL = 2
_LONGEST_PHRASE = 120
_LONGEST_CELL = 500
_MAX_COLUMNS = 20
_TITLE_KEYS = ("title", "name", "label", "path", "file", "id")
_NOTHING = "*none*"
_IDENTIFIER = re.compile(r"[a-z]+(?:_[a-z]+|_[0-9]+|[A-Z][a-z]+)*")
_WORD_BREAK = re.compile(r"_|(?=[A-Z])")
_ACRONYMS = frozenset({"api", "ci", "cpu", "html", "http", "id", "json", "pr", "sha", "sql", "url", "usd"})

_CODE_SPAN = r"(?P<code>(?<!`)(?P<ticks>`++).+?(?<!`)(?P=ticks)(?!`))"
_ALWAYS = r"[`\\<]|&(?=#?\w+;)|(?<=!)\[|\](?=:)"
_IN_PROSE = re.compile(rf"{_CODE_SPAN}|{_ALWAYS}")
_IN_PHRASE = re.compile(rf"{_CODE_SPAN}|{_ALWAYS}|[*~]|(?<![^\W_])_|_(?![^\W_])|\](?=\()|#$")

# After any list and quotation marks: a heading, a fence, or the line that makes a heading or table of the one above.
_BLOCK_MARK = re.compile(r"^((?:[\s>]|[-+*]\s|\d+[.)]\s)*?)(?=#+(?:\s|$)|~~~|[-=|:][-=|:\s]*$)")
_FENCE = re.compile(r"\s*(?P<fence>`{3,}|~{3,})\s*(?P<language>[\w+#.-]*)\s*")


def as_markdown(value: Json) -> str:
    """Return a value as a report. Text is taken to be the report itself."""
    if isinstance(value, str):
        return value.removesuffix("\n") + "\n"
    if isinstance(value, dict) and value:
        return "\n\n".join(_sections(_captioned(value), _TOP_LEVEL)) + "\n"
    return "\n\n".join(_blocks(value, _TOP_LEVEL)) + "\n"


def _blocks(value: Json, level: int) -> Iterator[str]:
    if _is_leaf(value):
        yield _text(value)
    elif isinstance(value, dict):
        yield from _record(_captioned(value), level)
    elif all(map(_is_leaf, value)):
        yield "\n".join(_bullet(_text(item)) for item in value)
    elif columns := _columns(value):
        yield _table(columns, value)
    else:
        for number, item in enumerate(value, 1):
            yield _heading(_title(number, item), level)
            yield from _blocks(item, level + 1)


def _record(fields: Object, level: int) -> Iterator[str]:
    """Yield a nested object's blocks. Short fields come first, or they would seem part of the section above."""
    short = {key: value for key, value in fields.items() if _is_phrase(value)}
    if short:
        yield "\n".join(f"- **{_name(key)}**: {_cell(value)}" for key, value in short.items())
    yield from _sections({key: value for key, value in fields.items() if key not in short}, level)


def _sections(fields: Object, level: int) -> Iterator[str]:
    for key, value in fields.items():
        yield _heading(key, level)
        yield from _blocks(value, level + 1)


def _heading(title: str, level: int) -> str:
    return f"{'#' * level} {_name(title)}" if level <= 6 else f"**{_name(title)}**"


def _title(number: int, item: Json) -> str:
    names = (item.get(key) for key in _TITLE_KEYS if isinstance(item, dict))
    name = next((name for name in names if name and _is_phrase(name)), None)
    return f"{number}. {as_text(name)}" if name else f"Item {number}"


def _bullet(text: str) -> str:
    first, *rest = text.split("\n")
    return "\n".join([f"- {first}", *(line and f"  {line}" for line in rest)])


def _columns(rows: list[Json]) -> list[str]:
    """Return the columns of a table that holds these rows, or none if it would not be readable."""
    if not all(isinstance(row, dict) and all(map(_fits_cell, row.values())) for row in rows):
        return []
    columns = list(dict.fromkeys(key for row in rows for key in row))
    return columns if len(columns) <= _MAX_COLUMNS else []


def _table(columns: list[str], rows: list[Object]) -> str:
    body = ([_cell(row[key]) if key in row else "" for key in columns] for row in rows)
    lines = [[_name(caption) for caption in _captions(columns)], ["---"] * len(columns), *body]
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


def _cell(value: Json) -> str:
    if _is_empty(value):
        return _NOTHING
    if isinstance(value, list):
        return ", ".join(map(_cell, value))
    return "<br>".join(map(_escape_inline, as_text(value).strip().splitlines()))


def _text(leaf: Json) -> str:
    return _NOTHING if _is_empty(leaf) else _escape_paragraphs(as_text(leaf))


def _captioned(fields: Object) -> Object:
    return dict(zip(_captions(list(fields)), fields.values(), strict=True))


def _captions(keys: list[str]) -> list[str]:
    """Return keys as a person would write them. If that would make two alike, all stay as they are."""
    captions = [_caption(key) if _IDENTIFIER.fullmatch(key) else key for key in keys]
    return captions if len(set(captions)) == len(keys) else keys


def _caption(identifier: str) -> str:
    words = (word.lower() for word in _WORD_BREAK.split(identifier))
    text = " ".join(word.upper() if word in _ACRONYMS else word for word in words)
    return text[0].upper() + text[1:]


def _name(key: str) -> str:
    return _escape_inline(" ".join(key.split())) or '""'


def _is_empty(value: Json) -> bool:
    return value in (None, [], {}) or (isinstance(value, str) and not value.strip())


def _is_leaf(value: Json) -> bool:
    return not (isinstance(value, dict | list) and value)


def _is_phrase(value: Json) -> bool:
    return _is_leaf(value) and len(text := as_text(value).strip()) <= _LONGEST_PHRASE and "\n" not in text


def _fits_cell(value: Json) -> bool:
    items = value if isinstance(value, list) else [value]
    return all(map(_is_leaf, items)) and len(as_text(value)) <= _LONGEST_CELL


def _escape_inline(line: str) -> str:
    """Escape one line for a heading or a cell. Only its code spans stay Markdown."""
    return _IN_PHRASE.sub(_escaped, line)


def _escape_paragraphs(text: str) -> str:
    """Escape paragraphs. Agents write Markdown, so their lists, emphasis, links and code stay that."""
    return "\n".join(_prose_lines(iter(dedent(text).strip().splitlines())))


def _prose_lines(lines: Iterator[str]) -> Iterator[str]:
    for line in lines:
        if opening := _FENCE.fullmatch(line):
            yield _code_block(opening, lines)
        else:
            yield _BLOCK_MARK.sub(r"\1\\", _IN_PROSE.sub(_escaped, line))


def _code_block(opening: re.Match[str], lines: Iterator[str]) -> str:
    """Return a code block in a fence that nothing inside can close, closed even if the original was not."""
    body = []
    for line in lines:
        if (closing := _FENCE.fullmatch(line)) and line.strip() == closing["fence"] and opening["fence"] in line:
            break
        body.append(line)
    code = dedent("\n".join(body))
    fence = "`" * (1 + max(map(len, re.findall("``+", code)), default=2))
    return f"{fence}{opening['language']}\n{code}\n{fence}"


def _escaped(match: re.Match[str]) -> str:
    return match["code"] or ("&lt;" if match[0] == "<" else f"\\{match[0]}")
