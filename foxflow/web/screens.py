"""A terminal's screen as runs of text with classes. The content security policy leaves only named colours."""

import colorsys
from itertools import groupby

from pyte.screens import Char

from foxflow.terminal.emulator import Emulator

_HUES = ("red", "brown", "green", "cyan", "blue", "magenta")
_NAMED = {*_HUES, "black", "white"}
_FLAGS = ("bold", "italics", "underscore", "reverse")


def lines_of(screen: Emulator) -> list[list[tuple[str, str]]]:
    """For each line down to the last that is used, its classes and texts."""
    lines = []
    for y in range(screen.lines):
        cells = [screen.buffer[y][x] for x in range(screen.columns)]
        while cells and cells[-1] == screen.default_char:
            cells.pop()
        lines.append([(look, "".join(cell.data for cell in alike)) for look, alike in groupby(cells, _classes)])
    while lines and not lines[-1]:
        lines.pop()
    return lines


def _classes(cell: Char) -> str:
    colours = (f"{side}-{name}" for side, name in (("fg", _nearest(cell.fg)), ("bg", _nearest(cell.bg))) if name)
    return " ".join([*colours, *(flag for flag in _FLAGS if getattr(cell, flag))])


def _nearest(colour: str) -> str | None:
    if (name := colour.removeprefix("bright")) in _NAMED:
        return name
    if len(colour) != 6 or colour.strip("0123456789abcdef"):
        return None
    hue, saturation, value = colorsys.rgb_to_hsv(*(part / 255 for part in bytes.fromhex(colour)))
    if saturation < 0.25 or value < 0.2:
        return "white" if value > 0.7 else "black"
    return _HUES[round(hue * len(_HUES)) % len(_HUES)]
