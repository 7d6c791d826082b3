"""The code blocks of the manual's page, and of the skill."""

import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "mcp.md"


def samples(language, page=PAGE):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
