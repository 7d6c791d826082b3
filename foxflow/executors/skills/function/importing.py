"""From a reference to its function, in the process that is to call it."""

import sys
from collections.abc import Callable
from importlib import import_module
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType
from typing import Any

from foxflow.executors.skills.function import IMPORTING, is_skill
from foxflow.model.errors import FoxflowError, suggest


def import_skill(reference: str) -> Callable[..., Any]:
    home, _, name = reference.rpartition(":")
    token = IMPORTING.set(reference)
    module = _import_file(Path(home)) if Path(home).is_absolute() else import_module(home)
    IMPORTING.reset(token)
    if not is_skill(getattr(module, name, None)):
        known = suggest(name, (key for key, value in vars(module).items() if is_skill(value)))
        raise FoxflowError("ENOTFOUND", f"{home} has no function {name!r} that is marked @foxflow.skill{known}")
    function: Callable[..., Any] = getattr(module, name)
    return function


def _import_file(file: Path) -> ModuleType:
    """As a part of its package, if it has one. Otherwise as a script, whose name need not be a module's."""
    root = next((folder for folder in file.parents if not (folder / "__init__.py").exists()), file.parent)
    sys.path.insert(0, str(root))
    if root != file.parent:
        return import_module(".".join(file.relative_to(root).with_suffix("").parts).removesuffix(".__init__"))
    module = ModuleType(f"_{file.stem}" if file.stem in sys.modules else file.stem)
    module.__file__ = str(file)
    sys.modules[module.__name__] = module
    SourceFileLoader(module.__name__, str(file)).exec_module(module)
    return module
