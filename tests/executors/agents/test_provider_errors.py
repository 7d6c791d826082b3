"""Naming a provider's error, and reading its reset time, from the words that CLIs use."""

from datetime import UTC, datetime

import pytest

from foxflow.executors.agents.provider_errors import provider_error_in

NOW = datetime(2030, 12, 31, 12, tzinfo=UTC)
HOUR = 3600


@pytest.mark.parametrize(
    ("message", "status", "reason", "seconds"),
    [
        ("API Error: 400 You're out of extra usage. Add more", 400, "no_credit", None),
        ("insufficient_quota", 429, "no_credit", None),
        ("You're out of extra usage · resets 1pm (UTC)", 400, "usage_limit", HOUR + 60),
        ("You've hit your limit · resets 9:30am (America/New_York)", 429, "usage_limit", 2.5 * HOUR + 60),
        ("You've hit your weekly limit · resets Jan 2, 12pm (Nowhere/Else)", None, "usage_limit", 48 * HOUR + 60),
        ("You've hit your usage limit. Try again at 12:00 AM.", None, "usage_limit", 12 * HOUR + 60),
        ("You've hit your usage limit. Try again at 11:59 AM.", None, "usage_limit", 0),
        ("You've hit your usage limit, try again at Jan 1st, 2031 1:00 PM.", None, "usage_limit", 25 * HOUR + 60),
        ("You've hit your usage limit. Try again at Feb 31st, 2031 1:00 PM.", None, "usage_limit", None),
        ("You've hit your usage limit. Try again in 1 day 2 hours 1 minute.", None, "usage_limit", 26 * HOUR + 60),
        ("You have exhausted your capacity. Your quota will reset after 2h0m5s.", None, "usage_limit", 2 * HOUR + 5),
        ("Rate limit reached. Please try again in 500ms.", None, "usage_limit", 0.5),
        ("exceeded retry limit, last status: 429 Too Many Requests", None, "usage_limit", None),
        ("529 busy", None, "overloaded", None),
        ("unexpected status 401 Unauthorized", None, "authentication", None),
    ],
)
def test_an_error_is_named_with_its_reset(message, status, reason, seconds):
    resets_at = None if seconds is None else NOW.timestamp() + seconds
    assert provider_error_in(message, NOW, status) == (reason, resets_at)


def test_a_number_is_not_always_a_status():
    assert provider_error_in("cannot parse line 429 of config.toml", NOW) is None
