"""Finding what installed packages add through entry points. They are read only for a name that is not built in."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from functools import cache
from pkgutil import resolve_name
from typing import Any, Literal, NamedTuple, TypeAlias

from foxflow.model.errors import FoxflowError

PluginKind: TypeAlias = Literal["skill", "transform", "agent"]


class Plugin(NamedTuple):
    """One entry point of an installed package: a skill, a transform or an agent."""

    kind: PluginKind
    name: str
    target: str
    """As `module:attribute`."""
    package: str

    def __str__(self) -> str:
        return f"the {self.kind} {self.name!r} of the package {self.package}"

    def load(self) -> Any:
        """Import the entry point, and return its object."""
        with (
            self.reporting_errors("cannot be loaded"),
            redirect_stdout(sys.stderr),
        ):  # a command's stdout is its envelope
            return resolve_name(self.target)

    def invalid_error(self, reason: str) -> FoxflowError:
        """Return the error for an entry point whose object is not what its kind needs."""
        return FoxflowError("EEXEC", f"{self} cannot be used: {self.target} {reason}")

    @contextmanager
    def reporting_errors(self, verb: str = "failed") -> Iterator[None]:
        """Report any exception in the block as the plug-in's failure.

        Its bugs are thus not taken for foxflow's, and its exit is not the daemon's.
        """
        try:
            yield
        except (FoxflowError, MemoryError):
            raise
        except (Exception, SystemExit) as error:
            raise FoxflowError("EEXEC", f"{self} {verb}: {type(error).__name__}: {error}") from error


def plugin_names(kind: PluginKind) -> list[str]:
    return sorted({plugin.name for plugin in _installed(kind)})


def find_plugin(kind: PluginKind, name: str) -> Plugin | None:
    """Return the plug-in of this name without importing it, or None.

    Only one that is found is remembered, so a package may be installed while the daemon runs.
    """
    try:
        return _find_cached(kind, name)
    except KeyError:
        return None


@cache
def _find_cached(kind: PluginKind, name: str) -> Plugin:
    """Return the plug-in of this name. Raises `KeyError` for none, which `cache` does not remember."""
    found = {plugin.target: plugin for plugin in _installed(kind) if plugin.name == name}
    if len(found) > 1:
        packages = " and ".join(sorted(plugin.package for plugin in found.values()))
        raise FoxflowError("EALREADY", f"the packages {packages} each add the {kind} {name!r}; uninstall one")
    return found.popitem()[1]


def _installed(kind: PluginKind) -> Iterator[Plugin]:
    from importlib.metadata import entry_points

    for entry in entry_points(group=f"foxflow.{kind}s"):
        yield Plugin(kind, entry.name, entry.value.partition("[")[0].strip(), entry.dist.name if entry.dist else "?")
