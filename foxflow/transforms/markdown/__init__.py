"""JSON as a Markdown report."""

from foxflow.transforms.markdown.layout import as_markdown

__all__ = ["as_markdown"]
