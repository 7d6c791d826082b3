"""The command line. Commands only translate: to one RPC call, and from its result to an envelope or a table."""

from foxflow.cli.app import main

__all__ = ["main"]
