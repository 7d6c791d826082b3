import time

from foxflow.web.status_style import SILENT_AFTER, display_status, next_silent_at


def test_a_process_that_says_nothing_falls_silent():
    now = time.time()
    quiet, talking = ({"state": "running", "heard_at": at} for at in (now - SILENT_AFTER, now + 3600))
    assert (display_status(quiet), display_status(talking)) == ("silent", "running")
    assert next_silent_at([quiet, talking, {"heard_at": None}]) == now + 3600 + SILENT_AFTER
