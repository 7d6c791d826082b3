import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from foxflow.transforms.markdown import as_markdown

html = MarkdownIt("commonmark").enable("table").render

PIECES = [
    "|",
    "\n",
    "\r",
    "\\",
    "`",
    "```",
    "~~~",
    "<i>",
    "# ",
    "#",
    "---",
    "=",
    "- ",
    "> ",
    "    ",
    " ",
    "a",
    "[",
    "](",
]
awkward = st.lists(st.sampled_from([*PIECES, ")", "![a](b)", "1. ", "*"]), max_size=12).map("".join)

REPORT = """\
## Summary

Two **problems**.

Use `List<T>`, not &lt;b>.

## Findings

| File | Line | Tags |
| --- | --- | --- |
| \\_\\_init\\_\\_.py | 3 | x, y |
| a\\|b<br>snake_case |  | *none* |

## Checks

### 1. lint

- **Name**: lint
- **Ok**: true

#### Counts

- **Errors**: 0

## Next

- one
- two
  lines
"""


def test_report():
    data = {
        "summary": "Two **problems**.\n\nUse `List<T>`, not <b>.",
        "findings": [{"file": "__init__.py", "line": 3, "tags": ["x", "y"]}, {"file": "a|b\nsnake_case", "tags": []}],
        "checks": [{"name": "lint", "counts": {"errors": 0}, "ok": True}],
        "next": ["one", "two\nlines"],
    }
    assert as_markdown(data) == REPORT


@pytest.mark.parametrize(
    ("key", "caption"),
    [
        ("most_changed", "Most changed"),
        ("mostChanged", "Most changed"),
        ("top_10", "Top 10"),
        ("run_id", "Run ID"),
        *((key, key) for key in ("src/main.py", "setup.py", "code-review", "a3f9c1e", "MAX_SIZE", "KeyError", "iOS")),
    ],
)
def test_only_identifiers_are_reworded(key, caption):
    assert as_markdown({key: {key: key}}) == f"## {caption}\n\n- **{caption}**: {key}\n"
    assert as_markdown([{key: 1}]).startswith(f"| {caption} |")


def test_keys_that_would_read_alike_stay_apart():
    assert as_markdown([{"a_list": 1, "aList": 2}]).startswith("| a_list | aList |")


def test_text_is_the_report_itself():
    assert as_markdown("# Title") == "# Title\n"


def test_a_code_block_is_kept_and_closed():
    assert as_markdown({"a": "```c\n#include <x>", "b": 1}) == "## A\n\n```c\n#include <x>\n```\n\n## B\n\n1\n"


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(awkward)
def test_data_cannot_change_the_structure(text):
    page = html(as_markdown({f"k{text}": text, "rows": [{f"k{text}": text, "b": 1}], "list": [text], "end": 1}))
    assert re.findall(r"<(h\d|table|th|td|i|img)\b", page) == ["h2", "h2", "table", "th", "th", "td", "td", "h2", "h2"]
    assert "<td>1</td>" in page
