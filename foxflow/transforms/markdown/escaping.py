"""Putting data into Markdown so that it cannot change the document around it, or become HTML.

Only what would take effect is escaped, because reports are also read as plain text.
"""

import re
from collections.abc import Iterator
from textwrap import dedent

_CODE_SPAN = r"(?P<code>(?<!`)(?P<ticks>`++).+?(?<!`)(?P=ticks)(?!`))"
_ALWAYS = r"[`\\<]|&(?=#?\w+;)|(?<=!)\[|\](?=:)"
_IN_PROSE = re.compile(rf"{_CODE_SPAN}|{_ALWAYS}")
_IN_PHRASE = re.compile(rf"{_CODE_SPAN}|{_ALWAYS}|[*~]|(?<![^\W_])_|_(?![^\W_])|\](?=\()|#$")

# After any list and quotation marks: a heading, a fence, or the line that makes a heading or table of the one above.
_BLOCK_MARK = re.compile(r"^((?:[\s>]|[-+*]\s|\d+[.)]\s)*?)(?=#+(?:\s|$)|~~~|[-=|:][-=|:\s]*$)")
_FENCE = re.compile(r"\s*(?P<fence>`{3,}|~{3,})\s*(?P<language>[\w+#.-]*)\s*")


def phrase(line: str) -> str:
    """One line for a heading or a cell. Only its code spans stay Markdown."""
    return _IN_PHRASE.sub(_escaped, line)


def prose(text: str) -> str:
    """Paragraphs. Agents write Markdown, so their lists, emphasis, links and code stay that."""
    return "\n".join(_prose_lines(iter(dedent(text).strip().splitlines())))


def _prose_lines(lines: Iterator[str]) -> Iterator[str]:
    for line in lines:
        if opening := _FENCE.fullmatch(line):
            yield _code_block(opening, lines)
        else:
            yield _BLOCK_MARK.sub(r"\1\\", _IN_PROSE.sub(_escaped, line))


def _code_block(opening: re.Match[str], lines: Iterator[str]) -> str:
    """The block in a fence that nothing inside it can close, and that is closed even if the original was not."""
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
