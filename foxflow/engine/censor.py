"""Keeping secrets out of the journal's progress and errors. Results stay whole, because later nodes need them."""

from foxflow.model.events import Event, Kind
from foxflow.model.secrets import Mask

_SHOWN_ONLY = (Kind.NODE_PROGRESS, Kind.NODE_WAITING)


def censor(mask: Mask, event: Event) -> None:
    if mask.pattern is None:
        return
    if event.kind in _SHOWN_ONLY and event.value:
        event.value = event.value | {
            key: mask.value(event.value[key]) for key in ("text", "prompt", "preview") if key in event.value
        }
    if event.error:
        event.error = mask.failure(event.error)
