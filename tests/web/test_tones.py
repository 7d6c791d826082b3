import time

from foxflow.web.tones import SILENT_AFTER, next_silence, tone_of


def test_a_process_that_says_nothing_falls_silent():
    now = time.time()
    quiet, talking = ({"state": "running", "heard_at": at} for at in (now - SILENT_AFTER, now + 3600))
    assert (tone_of(quiet), tone_of(talking)) == ("silent", "running")
    assert next_silence([quiet, talking, {"heard_at": None}]) == now + 3600 + SILENT_AFTER
