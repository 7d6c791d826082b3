"""An emulated screen as plain text, and as the output that draws it on a real terminal."""

from itertools import groupby

import pyte
from pyte import graphics
from pyte.screens import Char

_FLAGS = {"bold": 1, "italics": 3, "underscore": 4, "reverse": 7, "strikethrough": 9}
_FOREGROUNDS = {name: code for code, name in (graphics.FG_ANSI | graphics.FG_AIXTERM).items()}
_BACKGROUNDS = {name: code for code, name in (graphics.BG_ANSI | graphics.BG_AIXTERM).items()}


def as_text(screen: pyte.Screen) -> str:
    lines = ("".join(cell.data for cell in _cells(screen, y)).rstrip() for y in range(screen.lines))
    return "\n".join(lines).rstrip("\n")


def as_output(screen: pyte.Screen) -> str:
    """On a terminal that is too small, lines are cut, and the top scrolls away."""
    rows, cursor = [_cells(screen, y) for y in range(screen.lines)], screen.cursor
    last = max([cursor.y, *(y for y, cells in enumerate(rows) if cells)])
    lines = "\x1b[0m\r\n".join(map(_styled, rows[: last + 1]))
    up = f"\x1b[{last - cursor.y}A" if last > cursor.y else ""
    place = f"{up}\x1b[{cursor.x + 1}G\x1b[?25{'l' if cursor.hidden else 'h'}"
    return f"\x1b[0m\x1b[H\x1b[J\x1b[?7l{lines}\x1b[?7h{place}{_style(cursor.attrs)}"


def _cells(screen: pyte.Screen, y: int) -> list[Char]:
    cells = [screen.buffer[y][x] for x in range(screen.columns)]
    while cells and cells[-1] == screen.default_char:
        cells.pop()
    return cells


def _styled(cells: list[Char]) -> str:
    return "".join(style + "".join(cell.data for cell in alike) for style, alike in groupby(cells, _style))


def _style(cell: Char) -> str:
    flags = (str(code) for name, code in _FLAGS.items() if getattr(cell, name))
    return f"\x1b[{';'.join(['0', *flags, _colour(cell.fg, _FOREGROUNDS, 38), _colour(cell.bg, _BACKGROUNDS, 48)])}m"


def _colour(name: str, named: dict[str, int], extended: int) -> str:
    if name in named:
        return str(named[name])
    try:
        red, green, blue = bytes.fromhex(name)
    except ValueError:  # pyte passes on components that are out of range
        return str(named["default"])
    return f"{extended};2;{red};{green};{blue}"
