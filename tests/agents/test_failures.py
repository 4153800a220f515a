from datetime import UTC, datetime

import pytest

from mobius.agents.failures import classify
from mobius.agents.resets import reset_time

NOW = datetime(2027, 1, 2, 14, 0, tzinfo=UTC)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("You've hit your usage limit. Try again at 5:42 PM.", "2027-01-02 17:42:59"),
        ("or try again at Jan 5th, 2027 12:07 AM.", "2027-01-05 00:07:59"),
        ("You've hit your limit · resets 3am (Europe/Paris)", "2027-01-03 02:00:59"),
        ("Weekly limit reached ∙ resets Jan 9 at 10am", "2027-01-09 10:00:59"),
        ("try again in 2 days 3 hours 4 minutes", "2027-01-04 17:04:00"),
        ("Your quota will reset after 1h2m3s.", "2027-01-02 15:02:03"),
        ('"retryDelay": "40s"', "2027-01-02 14:00:40"),
        ("Retry-After: 120", "2027-01-02 14:02:00"),
        ("usage limit reached|1798902000", "2027-01-02 15:00:00"),
        ("You will regain access on 2027-02-01 at 00:00 UTC.", "2027-02-01 00:00:00"),
        ("retry at 2027-01-02T16:00:00+01:00", "2027-01-02 15:00:00"),
        ("try again at 1:59 PM", "2027-01-02 14:01:00"),
        ("Rate limit of 30000 tokens per min", None),
        ("resets 25:61", None),
        ("resets 3am (No/Where)", None),
        ("try again in 999999999 days", None),
    ],
)
def test_reset_time(text, expected):
    assert reset_time(text, NOW) == (expected and datetime.fromisoformat(f"{expected}Z").timestamp())


@pytest.mark.parametrize(
    ("error", "status", "kind", "cause"),
    [
        ("Not logged in · Please run /login", None, "unavailable", "isn't logged in"),
        ("Your refresh token has expired. Please sign in again.", None, "unavailable", "isn't logged in"),
        ("You've hit your usage limit.", None, "quota", "rate limited"),
        ("This API key made too many calls", 429, "quota", "rate limited"),
        ("Credit balance is too low", 400, "unavailable", "out of credit"),
        ("ENOSPC: no space left on device, write", None, "unavailable", "disk full"),
        ("Disk quota exceeded", None, "unavailable", "disk full"),
        ("The authentication service is down", 503, "crash", "failed"),
        ("Overloaded", 529, "crash", "failed"),
    ],
)
def test_classify(error, status, kind, cause):
    failed = classify("claude", error, login="Log in.", status=status)
    assert failed.kind == kind
    assert cause in failed.cause


def test_a_cause_is_one_safe_line():
    key = "sk-" + "A1" * 20
    cause = classify("x", f"\x1b[31mBad {key}\n    at frame (a.js:1)\nthe end", login="").cause
    assert cause == "x failed: Bad [redacted] the end"
