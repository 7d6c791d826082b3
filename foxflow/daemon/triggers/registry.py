"""Every kind of trigger. A kind's module, and so its library, is imported when the first of that kind is armed."""

from pkgutil import resolve_name

from foxflow.daemon.triggers.queue import TriggerSource

SOURCES = {
    "cron": "foxflow.daemon.triggers.cron:CronSource",
    "watch": "foxflow.daemon.triggers.watch.source:WatchSource",
    "event": "foxflow.daemon.triggers.event:EventSource",
    "webhook": "foxflow.daemon.triggers.webhook.listener:WebhookSource",
}


def make_source(kind: str) -> TriggerSource:
    source: TriggerSource = resolve_name(SOURCES[kind])()
    return source
