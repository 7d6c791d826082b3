"""The screen at a point in a recording. Emulation is slow, so this is a job for the evaluator pool."""

import re

from foxflow.executors.keeper.recording import COLUMNS, ROWS
from foxflow.executors.keeper.spool import Spool
from foxflow.executors.playback.cast import entries, whole_lines
from foxflow.executors.playback.emulator import Emulator
from foxflow.executors.playback.painting import as_output, as_text
from foxflow.model.values import Object

_TAIL_BYTES = 2**18
_RESIZES = re.compile(rb', "r", "(\d+)x(\d+)"\]\n')
_INPUT_MODES = re.compile(rb"\\u001b\[\?(1|100[02346]|2004)([hl])")
"""Arrows, the mouse, focus and pasting. A program sets them once, and a viewer's keys depend on them."""


def screen_at(path: str, limit: int, end: int) -> Object:
    """Only the tail is emulated. `offset` is where the entries that follow this screen begin."""
    recording, tail = Spool(path, limit), max(end - _TAIL_BYTES, 0)
    blocks = list(whole_lines(recording, tail, end))
    start = blocks[0][0] - len(blocks[0][1]) if blocks else tail
    emulator = Emulator(*_dimensions(recording, start))
    output: list[str] = []
    for _, kind, text in (entry for _, block in blocks for entry in entries(block)):
        if kind == "o":
            output.append(text)
        else:
            columns, rows = map(int, text.split("x"))
            emulator.feed("".join(output))
            emulator.fit(rows, columns)
            output.clear()
    emulator.feed("".join(output))
    return {
        "rows": emulator.lines,
        "columns": emulator.columns,
        "text": as_text(emulator),
        "output": _input_modes(recording, end) + as_output(emulator),
        "offset": blocks[-1][0] if blocks else tail,
    }


def _dimensions(recording: Spool, end: int) -> tuple[int, int]:
    rows, columns = ROWS, COLUMNS
    for _, block in whole_lines(recording, 0, end):
        if resizes := _RESIZES.findall(block):
            columns, rows = map(int, resizes[-1])
    return rows, columns


def _input_modes(recording: Spool, end: int) -> str:
    modes = {mode: on for _, block in whole_lines(recording, 0, end) for mode, on in _INPUT_MODES.findall(block)}
    return "".join(f"\x1b[?{mode.decode()}h" for mode, on in modes.items() if on == b"h")
