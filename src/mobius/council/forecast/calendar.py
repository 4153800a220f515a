"""The even steps on which a series lies: so many months, working days, seconds or plain units."""

from calendar import monthrange
from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Literal, NamedTuple

from mobius.errors import UsageError

DAY = 86400
Unit = Literal["count", "month", "workday", "second"]

_SEASONS = {("month", 1): 12, ("month", 3): 4, ("workday", 1): 5, ("second", DAY): 7, ("second", 7 * DAY): 52}


class Calendar(NamedTuple):
    unit: Unit
    start: int
    size: int
    day: int = 1
    """Of the month, where steps are months."""

    @property
    def season(self) -> int:
        """The steps after which such a series commonly repeats. Whether this one does is tested."""
        within_day = self.unit == "second" and 900 <= self.size < DAY and DAY % self.size == 0
        return DAY // self.size if within_day else _SEASONS.get((self.unit, self.size), 1)

    def label(self, step: int) -> str:
        at = self.start + step * self.size
        if self.unit == "count":
            return str(at)
        if self.unit == "month":
            year, month = at // 12, at % 12 + 1
            return f"{year:04}-{month:02}-{min(self.day, monthrange(year, month)[1]):02}"
        moment = datetime.min + (timedelta(at // 5 * 7 + at % 5) if self.unit == "workday" else timedelta(seconds=at))
        return moment.isoformat(" ") if self.unit == "second" and self.size % DAY else moment.date().isoformat()


def calendar_of(times: Sequence[datetime] | Sequence[int]) -> tuple[Calendar, list[int]]:
    """The calendar, and each time's step on it. No time is given twice."""
    moments = [time for time in times if isinstance(time, datetime)]
    unit, marks = _marks(moments) if moments else ("count", [time for time in times if isinstance(time, int)])
    gaps = Counter(later - earlier for earlier, later in pairwise(sorted(marks)))
    size, start = min(gaps, key=lambda gap: (-gaps[gap], gap)), min(marks)
    steps = [round((mark - start) / size) for mark in marks]
    if len(set(steps)) < len(steps) or max(steps) >= 2 * len(steps):
        raise UsageError(
            "The times are too unevenly spaced to forecast.", "Give one row for each hour, day, week or month."
        )
    return Calendar(unit, start, size, max((moment.day for moment in moments), default=1)), steps


def _marks(moments: list[datetime]) -> tuple[Unit, list[int]]:
    months = [moment.year * 12 + moment.month - 1 for moment in moments]
    if len(set(months)) == len(months):
        return "month", months
    days = [(moment - datetime.min).days for moment in moments]  # day 0 is a Monday
    if len(set(days)) < len(days):
        return "second", [int((moment - datetime.min).total_seconds()) for moment in moments]
    if {day % 7 for day in days} == set(range(5)):
        return "workday", [day // 7 * 5 + day % 7 for day in days]
    return "second", [day * DAY for day in days]
