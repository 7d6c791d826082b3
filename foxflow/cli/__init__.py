"""The command line. Commands only translate: to one RPC call, and from its result to an envelope or a table.

To add one, write it in the module of its subject, list it in `app.py`, and give it a view under `render/`.
"""

from foxflow.cli.app import main

__all__ = ["main"]
