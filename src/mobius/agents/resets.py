"""Read, from a provider's prose, when a quota resets."""

import re
from contextlib import suppress
from datetime import datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo

MAX_WAIT = timedelta(days=35)

_SECONDS = {"ms": 0.001, "mi": 60, "m": 60, "s": 1, "se": 1, "h": 3600, "ho": 3600, "hr": 3600, "d": 86400, "da": 86400}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_SPAN = r"(\d{1,9}(?:\.\d+)?) ?(ms|d(?:ays?)?|h(?:ours?|rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?)(?![a-z])"
_CUE = r"(?:again|retry|resets?|available|access|wait|until)"
_DELAY = re.compile(rf"{_CUE}[ _-]?(?:in|after|delay|for)?\W{{0,5}}((?:{_SPAN}(?:,| |and){{0,5}})+)", re.I)
_HEADER = re.compile(r"retry[ _-]after\W{0,5}(\d{1,7})(?![\d:-])", re.I)
_EPOCH = re.compile(r"(?:\||(?:resets?|retry)[ _]?(?:at)?\W{0,5})(\d{10})(?!\d)", re.I)
_ISO = re.compile(
    rf"{_CUE}\D{{0,12}}(\d{{4}}-\d\d-\d\d)(?:T| at | )(\d\d:\d\d(?::\d\d)?)(?:\.\d+)? ?(Z|UTC|[+-]\d\d:?\d\d)?", re.I
)
_CLOCK = re.compile(
    rf"{_CUE} (?:at |on )?"
    rf"(?:(?P<month>{'|'.join(_MONTHS)})\w* (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?:\d{{4}},? )?(?:at )?)?"
    r"(?P<hour>\d\d?)(?=:\d\d|\s?[ap]m)(?::(?P<minute>\d\d))?\s?(?P<half>[ap]m)?(?: \(?(?P<zone>UTC|\w+/[\w/+-]+))?",
    re.I,
)


def reset_time(text: str, now: datetime | None = None) -> float | None:
    """Unix time, if the text names one within `MAX_WAIT`. A clock time with no zone is local."""
    now = now or datetime.now().astimezone()
    with suppress(ValueError, KeyError, OverflowError, OSError):  # no such date, or no such zone
        moment = _moment(text[-10_000:], now)
        if moment and now <= moment <= now + MAX_WAIT:
            return moment.timestamp()
    return None


def _moment(text: str, now: datetime) -> datetime | None:
    if match := _EPOCH.search(text):
        return datetime.fromtimestamp(int(match[1]), now.tzinfo)
    if match := _ISO.search(text):
        moment = datetime.fromisoformat(f"{match[1]}T{match[2]}{(match[3] or '').upper().replace('UTC', 'Z')}")
        return moment.replace(tzinfo=moment.tzinfo or now.tzinfo)
    if match := _DELAY.search(text):
        spans = re.findall(_SPAN, match[1].lower())
        return now + timedelta(seconds=sum(float(count) * _SECONDS[unit[:2]] for count, unit in spans))
    if match := _CLOCK.search(text):
        return _next_on_clock(match, now)
    if match := _HEADER.search(text):
        return now + timedelta(seconds=int(match[1]))
    return None


def _next_on_clock(match: re.Match[str], now: datetime) -> datetime:
    zone: tzinfo | None = ZoneInfo(match["zone"]) if match["zone"] else now.tzinfo
    hour = int(match["hour"])
    if match["half"]:
        hour = hour % 12 + (12 if match["half"].lower() == "pm" else 0)
    # Providers drop the seconds, so only the end of the minute is sure to be past the reset.
    moment = now.astimezone(zone).replace(hour=hour, minute=int(match["minute"] or 0), second=59, microsecond=0)
    if match["month"]:
        moment = moment.replace(month=_MONTHS.index(match["month"].lower()) + 1, day=int(match["day"]))
    if moment >= now:
        return moment
    if now - moment < timedelta(minutes=15):  # a reset that is running late isn't tomorrow's
        return now + timedelta(minutes=1)
    return moment.replace(year=moment.year + 1) if match["month"] else moment + timedelta(days=1)
