"""Small rules for text that every layer shares."""

import re
from datetime import UTC, datetime

CHARS_PER_TOKEN = 4

# Escape sequences, other control characters, and the marks that reorder what a terminal shows.
_CONTROLS = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def count_tokens(text: str) -> int:
    return -(-len(text) // CHARS_PER_TOKEN)


def clip(text: str, limit: int) -> str:
    """Keep the start and the end within `limit` characters, and say how much is missing between them."""
    if len(text) <= limit:
        return text
    kept = max(limit - 50, 0) // 2
    return f"{text[:kept]}\n[… {len(text) - 2 * kept:,} characters left out …]\n{text[len(text) - kept :]}"


def one_line(text: str, limit: int = 100) -> str:
    line = " ".join(text[: limit * 8].split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def printable(text: str) -> str:
    """Text that a terminal will show and not obey."""
    return _CONTROLS.sub("", text)


def storable(text: str) -> str:
    """Text that both databases accept: no NUL and no half of a surrogate pair."""
    return text.encode(errors="replace").decode().replace("\0", "\ufffd")


def same_words(text: str) -> str:
    """A key under which texts match when they differ only in case, spacing or final punctuation."""
    return " ".join(text.casefold().split()).rstrip(" .!?。！？")


def timestamp(moment: datetime | None = None) -> str:
    """ISO 8601 in UTC, at a fixed width so that text order is time order."""
    return (moment or datetime.now(UTC)).astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours:
        return f"{hours}h{minutes:02}m" if minutes else f"{hours}h"
    if minutes:
        return f"{minutes}m{rest:02}s" if rest else f"{minutes}m"
    return f"{rest}s"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
