import time
from datetime import datetime

import pytest

from foxflow.daemon.triggers.cron import Due, due, next_time
from foxflow.model.triggers import CronTrigger
from tests.workbench import eventually


def at(text):
    return datetime.fromisoformat(text).timestamp()


@pytest.mark.parametrize(
    ("cron", "after", "expected"),
    [
        ("0 9 * * 1", "2026-01-05T09:00+01", ["2026-01-12T09:00+01"]),
        ("30 2 * * *", "2026-03-28T12:00+01", ["2026-03-29T03:00+02", "2026-03-30T02:30+02"]),
        ("0,30 2 * * *", "2026-03-28T12:00+01", ["2026-03-29T03:00+02", "2026-03-30T02:00+02"]),
        ("30 2 * * *", "2026-10-24T12:00+02", ["2026-10-25T02:30+02", "2026-10-26T02:30+01"]),
        ("30 2 * * *", "2026-10-25T02:10+01", ["2026-10-26T02:30+01"]),
        ("30 * * * *", "2026-10-25T02:00+02", ["2026-10-25T02:30+02", "2026-10-25T02:30+01"]),
        ("30 * * * *", "2026-03-29T01:00+01", ["2026-03-29T01:30+01", "2026-03-29T03:30+02"]),
    ],
)
def test_times_across_clock_changes(cron, after, expected):
    spec, position = CronTrigger(cron=cron, timezone="Europe/Paris"), at(after)
    for each in map(at, expected):
        assert next_time(spec, position) == each
        assert due(spec, position, each - 0.1) is None
        assert due(spec, position, each + 0.1) == Due(each, is_missed=False)
        position = each


@pytest.mark.parametrize(
    ("now", "catch_up", "missed"), [("09:59", 3600, False), ("10:01", 3600, True), ("09:00:30", 0, False)]
)
def test_of_the_times_that_passed_in_an_absence_only_the_latest_counts(now, catch_up, missed):
    spec = CronTrigger(cron="0 9 * * *", catch_up=catch_up)
    assert due(spec, at("2016-01-01T09:00Z"), at(f"2026-06-01T{now}Z")) == Due(at("2026-06-01T09:00Z"), missed)


def test_a_clock_that_is_set_back_repeats_nothing():
    assert due(CronTrigger(cron="0 * * * *"), at("2026-06-01T09:00Z"), at("2026-06-01T08:00:01Z")) is None


def test_a_schedule_starts_runs_until_it_is_disabled(rig):
    every_second = {"cron": "* * * * * *", "inputs": {"n": 1}, "overlap": "queue"}
    [armed] = rig.apply(every_second, inputs={"n": {"type": "integer"}})
    assert (armed["state"], at(armed["next_at"]) <= time.time() + 1) == ("armed", True)
    eventually(lambda: len(rig.runs()) >= 2)
    [off] = rig.fox.ok("trigger", "disable", "f", "1")["triggers"]
    assert (off["state"], off["next_at"], off["last_error"]) == ("disabled", None, None)
    first, second, *_ = rig.outputs(2)
    assert (first["n"], first["trigger"]["kind"]) == (1, "cron")
    assert first["trigger"]["scheduled"] < second["trigger"]["scheduled"]
    assert rig.apply(every_second | {"inputs": {"n": 2}})[0]["state"] == "disabled"
