"""`flow.node`: all about one instance, with its values cut to a size that a person can read."""

import json
import time
from dataclasses import dataclass
from pathlib import Path

from foxflow.daemon.method import Call
from foxflow.daemon.methods.lookup import OfRun, find_run
from foxflow.engine.addresses import find_instance
from foxflow.engine.scheduler.state import Layer, NodeState
from foxflow.engine.views.outline import rows_of
from foxflow.executors.process import prompt_path
from foxflow.model.events import Event, EventType
from foxflow.model.values import Json, Object, shortened, tail

_LONGEST_TEXT = 100_000
_MOST_EVENTS = 200
_ENDS = (EventType.NODE_RETRYING, EventType.NODE_COMPLETED, EventType.NODE_ERRORED, EventType.NODE_CANCELED)


@dataclass(frozen=True)
class OfNode(OfRun):
    node: str


async def node(call: Call, params: OfNode) -> Object:
    engine = call.engine
    run = await engine.state(await find_run(engine, params.run))
    instance = run.instances.get(params.node) or find_instance(run, params.node)
    works, is_agent = instance.layer is Layer.WORK, instance.step.traits.converses

    async def latest(*kinds: EventType) -> list[Event]:
        return await engine.journal.latest(run.id, instance.address, kinds, _MOST_EVENTS) if works else []

    history = await latest(EventType.NODE_STARTED, EventType.NODE_WAITING, *_ENDS)
    printed = [] if is_agent else await latest(EventType.NODE_PROGRESS)
    lines = (each.value["text"].removesuffix("\n") for each in printed if each.value and each.attempt == instance.tries)
    prompt = _question(history)
    if is_agent and instance.attempt_id:
        prompt = _kept_prompt(Path(prompt_path(engine.workspace, instance.attempt_id)))
    return {
        **rows_of(run, [instance], time.time())[0],
        "run_id": run.id,
        "run_ended_at": run.ended_at,
        "prompt": prompt and shortened(prompt, _LONGEST_TEXT),
        "settings": _excerpt(instance.step.settings),
        "data": _excerpt(instance.data) if instance.started_at or instance.source else None,
        "result": _excerpt(instance.result) if instance.state is NodeState.COMPLETED else None,
        "printed": tail("\n".join(lines), _LONGEST_TEXT),
        "has_terminal": is_agent and instance.attempt_id is not None,
        "headless": instance.headless,
        "history": _attempts(run.id, history),
    }


def _question(history: list[Event]) -> str | None:
    waits = [event.value for event in history if event.kind is EventType.NODE_WAITING and event.value]
    return waits[-1].get("prompt") if waits else None


def _kept_prompt(path: Path) -> str | None:
    return path.read_text("utf-8") if path.exists() else None


def _attempts(run_id: str, history: list[Event]) -> list[Object]:
    attempts: list[Object] = []
    for event in history:
        if event.kind is EventType.NODE_STARTED:
            begun = {"id": f"{run_id}-{event.seq}", "number": event.attempt, "started_at": event.at}
            attempts.append({**begun, "ended_at": None, "error": None})
        elif event.kind in _ENDS and attempts and attempts[-1]["ended_at"] is None:
            attempts[-1] |= {"ended_at": event.at, "error": event.error}
    return attempts


def _excerpt(value: Json) -> Object:
    """Encoding stops at the limit, so a large value costs no more than a small one."""
    if isinstance(value, str):
        text = value
    else:
        pieces, size = [], 0
        for piece in json.JSONEncoder(ensure_ascii=False, indent=2).iterencode(value):
            pieces.append(piece)
            if (size := size + len(piece)) > _LONGEST_TEXT:
                break
        text = "".join(pieces)
    return {
        "text": shortened(text, _LONGEST_TEXT),
        "is_json": not isinstance(value, str),
        "is_cut": len(text) > _LONGEST_TEXT,
    }
