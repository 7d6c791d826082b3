"""A real `foxflow ui`, and the system's Chromium."""

import json
import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.workbench import PATIENCE

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
_OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextmanager
def chromium():
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=CHROMIUM, args=_OFFLINE) as browser,
    ):
        yield browser


@contextmanager
def serving(fox):
    """Run `foxflow ui`, and yield its URL. It has to end on TERM, with streams open, and to have printed no error."""
    with fox.spawn("ui", "--no-open") as server:
        try:
            yield json.loads(server.stdout.readline())["data"]["url"]
            server.terminate()
            assert (server.communicate(timeout=PATIENCE)[1], server.returncode) == ("", 0)
        finally:
            server.kill()
