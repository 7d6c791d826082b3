"""Finding another language's code in a template, which rendering would replace or delete."""

import re

from foxflow.model.language import has_template
from foxflow.transforms.templates.go.lexer import is_go
from foxflow.transforms.templates.jinja.compiler import has_comments

_RAW = re.compile(r"\{%[-+]?\s*raw\s*[-+]?%\}.*?\{%[-+]?\s*endraw\s*[-+]?%\}", re.DOTALL)
_TAG = re.compile(r"\$?\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}", re.DOTALL)
_ACTIONS_EXPRESSION = re.compile(
    r"\$\{\{\s*(?:!|(?:env|inputs|secrets|vars|github|matrix|needs|steps|jobs?|runner|strategy)\s*[.\[]"
    r"|(?:always|cancelled|contains|endsWith|failure|format|fromJSON|hashFiles|join|startsWith|success|toJSON)\()"
)
_SVELTE_BLOCK = re.compile(r"\{#(?:if|each|await|key|snippet)\s")


def quoted_code_problem(source: str) -> str | None:
    """Say what in a template looks like quoted code, and how to write it. None if nothing does."""
    if not has_template(source) or is_go(source):
        return None
    for tag in _TAG.findall(_RAW.sub("", source)):
        if _ACTIONS_EXPRESSION.match(tag):
            as_text, as_value = f"{{% raw %}}{tag}{{% endraw %}}", f"{{{{ '$' }}}}{tag[1:]}"
            return f"`{tag}` looks like GitHub Actions; write `{as_text}` to keep it, or `{as_value}` to fill it in"
        if tag.startswith("{#") and ("{#" in tag[2:] or _SVELTE_BLOCK.match(tag)) and has_comments(source):
            opening = tag.partition("\n")[0][:20]
            return f"`{opening}` opens a comment, which deletes text; put code between {{% raw %}} and {{% endraw %}}"
    return None
