"""The code samples of the manual's pages on Python."""

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]

_SAMPLE = re.compile(r"^`([\w.]+)`:\n\n```\w+\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.DOTALL | re.MULTILINE)


class Sample(NamedTuple):
    file: str
    source: str
    output: str


def samples(page):
    text = (ROOT / "docs" / page).read_text()
    assert "```" not in _SAMPLE.sub("", text), "a sample without a file's name would go untested"
    return [Sample(*found) for found in _SAMPLE.findall(text)]
