"""Commands that are imported only when they are asked for, which keeps every other command's start short."""

from collections import UserDict
from importlib import import_module
from typing import Any

import click


class Catalog(UserDict[str, Any]):
    """From a command's name to `module.function` under this package. Looking one up gives the command."""

    def __getitem__(self, name: str) -> click.Command:
        module, function = self.data[name].split(".")
        command: click.Command = getattr(import_module(f"foxflow.cli.{module}"), function)
        return command
