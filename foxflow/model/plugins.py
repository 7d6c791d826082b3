"""What installed packages add through entry points. They are read only for a name that nothing else explains."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from functools import cache
from pkgutil import resolve_name
from typing import Any, Literal, NamedTuple, TypeAlias

from foxflow.model.errors import FoxflowError

PluginKind: TypeAlias = Literal["skill", "transform", "agent"]


class Plugin(NamedTuple):
    sort: PluginKind
    name: str
    target: str
    """As `module:attribute`."""
    package: str

    def __str__(self) -> str:
        return f"the {self.sort} {self.name!r} of the package {self.package}"

    def load(self) -> Any:
        with self.blamed("cannot be loaded"), redirect_stdout(sys.stderr):  # a command's stdout is its envelope
            return resolve_name(self.target)

    def unfit(self, reason: str) -> FoxflowError:
        return FoxflowError("EEXEC", f"{self} cannot be used: {self.target} {reason}")

    @contextmanager
    def blamed(self, verb: str = "failed") -> Iterator[None]:
        """Around a plug-in's code, so that its bugs are not taken for foxflow's, and its exit is not the daemon's."""
        try:
            yield
        except (FoxflowError, MemoryError):
            raise
        except (Exception, SystemExit) as error:
            raise FoxflowError("EEXEC", f"{self} {verb}: {type(error).__name__}: {error}") from error


def plugin_names(sort: PluginKind) -> list[str]:
    return sorted({plugin.name for plugin in _installed(sort)})


def find_plugin(sort: PluginKind, name: str) -> Plugin | None:
    """Nothing is imported. Only a find is remembered, so a package may be installed while the daemon runs."""
    try:
        return _the_one(sort, name)
    except KeyError:
        return None


@cache
def _the_one(sort: PluginKind, name: str) -> Plugin:
    found = {plugin.target: plugin for plugin in _installed(sort) if plugin.name == name}
    if len(found) > 1:
        packages = " and ".join(sorted(plugin.package for plugin in found.values()))
        raise FoxflowError("EALREADY", f"the packages {packages} each add the {sort} {name!r}; uninstall one")
    return found.popitem()[1]


def _installed(sort: PluginKind) -> Iterator[Plugin]:
    from importlib.metadata import entry_points

    for entry in entry_points(group=f"foxflow.{sort}s"):
        yield Plugin(sort, entry.name, entry.value.partition("[")[0].strip(), entry.dist.name if entry.dist else "?")
