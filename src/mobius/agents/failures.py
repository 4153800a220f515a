"""Say what kind of failure an error is, so that the loop knows whether to retry, wait or ask."""

import re

from mobius.agents.base import AgentFailed, Failure
from mobius.agents.resets import reset_time
from mobius.process import MAX_OUTPUT, Finished
from mobius.records import Usage
from mobius.secrets import redact
from mobius.text import duration, one_line, printable

DISK_FULL = re.compile(r"ENOSPC|no space left on device|disk quota exceeded|disk is full", re.I)
_NO_CREDIT = re.compile(r"credit balance is too low|insufficient_quota|quota exceeded\. check your plan", re.I)
_QUOTA = re.compile(
    r"rate.?limit|usage.?limits?|too many requests|resource.?(?:has been )?exhausted|quota|hit your .{0,20}limit"
    r"|(?:hour|weekly|session) limit reached|exhausted your capacity",
    re.I,
)
_LOGGED_OUT = re.compile(
    r"not (?:logged|signed) in|/login|(?:log|sign)(?:ging)? ?in again|unauthori[sz]ed|unauthenticated|authenticat"
    r"|auth method|api.?key|token.{0,30}(?:expired|revoked)|missing environment variable",
    re.I,
)
_NO_MODEL = re.compile(r"model.{0,60}(?:not.?found|does not exist|may not exist|not supported)", re.I)


def classify(
    name: str, error: str, *, login: str, status: int | None = None, usage: Usage | None = None
) -> AgentFailed:
    """`error` is the provider's or the client's text, never the model's: an agent may well write about rate limits."""
    said = summary(error)
    kind: Failure = "unavailable"
    if DISK_FULL.search(error):
        cause, fix = "found the disk full", "Free some space, then resume."
    elif status == 402 or _NO_CREDIT.search(error):
        cause, fix = "is out of credit", "Add credit with its provider, or choose another agent."
    elif status == 429 or (status != 401 and _QUOTA.search(error)):
        return rate_limited(name, error, usage)
    elif status in (401, 403) or ((status or 0) < 500 and _LOGGED_OUT.search(error)):
        cause, fix = "isn't logged in", login
    elif status == 404 or _NO_MODEL.search(error):
        cause, fix = "has no such model", "Check the model's name, and the address of its API."
    else:
        kind, cause, fix = "crash", "failed", "If it goes on failing, run it by itself to see why."
    return AgentFailed(kind, f"{name} {cause}: {said}", fix, usage=usage)


def rate_limited(name: str, error: str, usage: Usage | None) -> AgentFailed:
    cause = f"{name} is rate limited: {summary(error)}"
    return AgentFailed("quota", cause, "Wait for the limit to reset.", usage=usage, retry_at=reset_time(error))


def timed_out(name: str, seconds: float, usage: Usage | None = None) -> AgentFailed:
    cause = f"{name} gave no answer in {duration(seconds)}."
    return AgentFailed("timeout", cause, "Allow it more time, or give it less to do.", usage=usage)


def interrupted(name: str, usage: Usage | None = None) -> AgentFailed:
    return AgentFailed("interrupted", f"{name} was interrupted.", usage=usage)


def require_exit(name: str, finished: Finished, usage: Usage) -> None:
    """Raise unless the program ended by itself."""
    if finished.ending == "cancelled":
        raise interrupted(name, usage)
    if finished.ending == "timeout":
        raise timed_out(name, finished.seconds, usage)
    if finished.ending == "flooded":
        cause = f"{name} printed more than {MAX_OUTPUT // 2**20} MiB, and was stopped."
        raise AgentFailed("crash", cause, "Have it send bulky output to a file.", usage=usage)


def summary(error: str) -> str:
    """The last lines, which is where programs say why they stopped. Stack frames say nothing to a user."""
    lines = [line for line in redact(printable(error[-8000:])).splitlines() if not re.match(r"\s+at |\W*$", line)]
    return one_line(" ".join(lines[-4:]), 400) or "it gave no reason"
