"""Every kind of trigger. A kind's module, and so its library, is imported when the first of that kind is armed."""

from pkgutil import resolve_name

from foxflow.daemon.triggers.queue import Source

SOURCES = {
    "cron": "foxflow.daemon.triggers.cron:Clock",
    "watch": "foxflow.daemon.triggers.watch:Watcher",
    "event": "foxflow.daemon.triggers.event:Subscriber",
    "webhook": "foxflow.daemon.triggers.webhook.listener:Listener",
}


def make_source(kind: str) -> Source:
    source: Source = resolve_name(SOURCES[kind])()
    return source
