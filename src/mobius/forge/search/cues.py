"""What a query says besides its topic: whose words it wants, and from when. The cues are English, or ISO dates."""

import re
import zlib
from calendar import monthrange
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from datetime import date
from functools import lru_cache

from mobius.forge.events import USER
from mobius.store.words import fold

_NAME = re.compile(r"\w[\w-]*")
_POSSESSIVE = re.compile(r"\w[\w-]*(?:['’]s)? ?")
_ASKS_TIME = re.compile(r"(?i)\W*(?:when|how long|(?:in |on )?(?:what|which) (?:year|month|week|day|date))\b")
_TIME_WORDS = frozenset(
    """yesterday today tomorrow tonight ago last next recently week weeks weekend month months year years days
    monday tuesday wednesday thursday friday saturday sunday""".split()  # noqa: SIM905
)
_WORD = re.compile(r"[a-z]+")

_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_DAY = r"\d\d?(?!\d)"
_SPELLED = re.compile(
    rf"(?i)\b(?:(?P<before>{_DAY})(?:st|nd|rd|th)? (?:of )?)?(?P<month>{'|'.join(_MONTHS)})\b"
    rf"(?: (?P<after>{_DAY})(?:st|nd|rd|th)?)?(?:,? ?(?P<year>\d{{4}})\b)?"
)
_ISO = re.compile(r"\b(\d{4})-(\d\d)(?:-(\d\d))?(?!\d)")
_EPOCH = date(1970, 1, 1).toordinal()


@lru_cache(maxsize=4096)
def author_key(author: str) -> int:
    """An author is known by the first word of the name."""
    name = _NAME.search(fold(author))
    return zlib.crc32(name[0].encode()) if name else 0


def names(query: str) -> dict[int, str]:
    """Each word that might name an author, by its key, in order."""
    return {author_key(word): word for word in _NAME.findall(fold(query)) if word != USER}


def topic(query: str, authors: Container[int]) -> str:
    """The query without the names of these authors."""
    return _POSSESSIVE.sub(lambda word: "" if author_key(word[0]) in authors else word[0], query).strip() or query


def asks_time(query: str) -> bool:
    return bool(_ASKS_TIME.match(query))


def tells_time(text: str) -> bool:
    return not _TIME_WORDS.isdisjoint(_WORD.findall(text.lower()))


def periods(query: str, years: Iterable[int]) -> Iterator[tuple[int, int]]:
    """The first and last day, counted from 1970, of each date or month named. One with no year may be in any given."""
    named = [(int(year), int(month), int(day or 0)) for year, month, day in _ISO.findall(query)]
    for found in _SPELLED.finditer(query):
        day, month = int(found["before"] or found["after"] or 0), fold(found["month"])
        if month in ("may", "march") and not (day or found["year"] or (found["month"].istitle() and found.start())):
            continue  # the verb
        named += [(year, _MONTHS.index(month) + 1, day) for year in ([int(found["year"])] if found["year"] else years)]
    for year, number, day in named[:50]:
        with suppress(ValueError):  # digits that only look like a date
            first = date(year, number, day or 1).toordinal() - _EPOCH
            yield first, first if day else first + monthrange(year, number)[1] - 1
