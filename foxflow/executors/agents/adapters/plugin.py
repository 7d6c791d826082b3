"""A package's adapter, which runs in the daemon, wrapped so that its faults fail only its own node."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import ClassVar

from foxflow.executors.agents.adapter import Adapter, Launch, Note, Turn
from foxflow.model.config import Level
from foxflow.model.errors import FoxflowError
from foxflow.model.plugins import Plugin
from foxflow.model.values import Object


@cache
def adapter_of(plugin: Plugin) -> type[Adapter]:
    theirs = plugin.load()
    if not isinstance(theirs, type) or not issubclass(theirs, Adapter):
        raise plugin.unfit("should be a subclass of foxflow.plugin.Adapter")
    if inspect.isabstract(theirs):
        raise plugin.unfit(f"lacks {', '.join(sorted(theirs.__abstractmethods__))}")
    if not isinstance(getattr(theirs, "program", None), str):
        raise plugin.unfit("lacks a `program`")
    traits = {name: getattr(theirs, name) for name in ("program", "package", "resumes", "sandboxed")}
    return type(theirs.__name__, (_Shielded,), {"_plugin": plugin, "_theirs": theirs, **traits})


class _Shielded(Adapter):
    _plugin: ClassVar[Plugin]
    _theirs: ClassVar[type[Adapter]]

    def __init__(self, turn: Turn) -> None:
        super().__init__(turn)
        with self._plugin.blamed():
            self._inner = self._theirs(turn)

    @classmethod
    def objection(cls, permissions: Level, allow: Sequence[str]) -> str | None:
        return cls._objecting(lambda: cls._theirs.objection(permissions, allow))

    @classmethod
    def objection_to_user(cls, permissions: Level) -> str | None:
        return cls._objecting(lambda: cls._theirs.objection_to_user(permissions))

    def headless(self) -> Launch:
        with self._plugin.blamed():
            return _launch(self._inner.headless())

    def interactive(self, prompt: str) -> Launch:
        with self._plugin.blamed():
            return _launch(self._inner.interactive(prompt))

    def read(self, event: Object) -> Iterable[Note]:
        with self._plugin.blamed():
            return _notes(self._inner.read(event))

    def read_text(self, line: str) -> Iterable[Note]:
        with self._plugin.blamed():
            return _notes(self._inner.read_text(line))

    def finish(self) -> Iterable[Note]:
        with self._plugin.blamed():
            return _notes(self._inner.finish())

    @classmethod
    def _objecting(cls, ask: Callable[[], str | None]) -> str | None:
        """One that cannot say whether it holds an agent to a level is not trusted to."""
        try:
            with cls._plugin.blamed():
                return ask()
        except FoxflowError as error:
            return error.message


def _launch(launch: object) -> Launch:
    if not isinstance(launch, Launch):
        raise TypeError(f"{launch!r} is not a Launch")
    return launch


def _notes(notes: Iterable[Note]) -> list[Note]:
    listed = list(notes)
    if strangers := [each for each in listed if not isinstance(each, Note)]:
        raise TypeError(f"{strangers[0]!r} is not a Note")
    return listed
