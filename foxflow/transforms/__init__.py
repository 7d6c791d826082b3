"""Transforms, templates and expressions, and the processes that run them."""
