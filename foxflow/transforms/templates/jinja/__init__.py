"""Sandboxed Jinja, fitted to JSON."""
