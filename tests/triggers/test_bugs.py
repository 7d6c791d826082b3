"""A bug in a trigger is logged with its traceback, and leaves the daemon running."""

import re
from contextlib import suppress

import httpx2
import pytest

from tests.triggers.rig import hook, post
from tests.workbench import eventually

SITE_CUSTOMIZE = """
import sys
from pkgutil import resolve_name

async def planted_bug(*args, **kwargs):
    raise ZeroDivisionError("planted")

if "foxflow.daemon" in sys.orig_argv:
    setattr(resolve_name({owner!r}), {method!r}, planted_bug)
"""


def plant_bug(rig, owner, method):
    """Make a method raise, in the daemon alone."""
    source = SITE_CUSTOMIZE.format(owner=f"foxflow.daemon.triggers.{owner}", method=method)
    rig.fox.env["PYTHONPATH"] = str(rig.fox.write("site/sitecustomize.py", source).parent)
    rig.configure_webhooks()


def assert_logged(rig, doing):
    heading = f"ERROR unexpected error while {doing} trigger 1 of the flow 'f'\n"
    assert re.search(f"{heading}Traceback .*in planted_bug\n.*ZeroDivisionError: planted", rig.daemon_log(), re.DOTALL)
    (rig.fox.state / "daemon.log").unlink()  # or the workbench fails the test for this traceback


@pytest.mark.parametrize(
    ("owner", "method", "doing"),
    [
        ("webhook.listener:WebhookSource", "_open_port", "listening for"),
        ("dispatch:FiringDispatcher", "_try_to_start", "dispatching the firings of"),
    ],
)
def test_a_bug_breaks_only_its_trigger(rig, owner, method, doing):
    plant_bug(rig, owner, method)
    url = rig.apply(hook(), {"cron": "0 0 1 1 *"})[0]["url"]
    pid = rig.call("daemon.status")["pid"]
    if url:
        with suppress(httpx2.TransportError):  # a broken webhook closes its connections
            post(url)
    eventually(lambda: [trigger["state"] for trigger in rig.triggers()] == ["broken", "armed"])
    assert rig.triggers()[0]["last_error"]["code"] == "EINTERNAL"
    assert rig.call("daemon.status")["pid"] == pid
    assert_logged(rig, doing)


def test_a_bug_in_answering_a_webhook_gives_an_envelope(rig):
    plant_bug(rig, "queue:TriggerQueue", "fire")
    response = post(rig.apply(hook())[0]["url"])
    assert (response.status_code, response.json()["error"]["code"]) == (500, "EINTERNAL")
    assert "planted_bug" not in response.text
    assert_logged(rig, "answering a request for")
