"""Find the JSON object in what an agent printed."""

import json
import re
from collections import deque
from dataclasses import dataclass
from typing import Any

from mobius.agents.base import AgentFailed
from mobius.records import Usage
from mobius.text import one_line

MAX_SCANNED = 1_000_000
"""Characters, counted from the end."""
MAX_OPENINGS = 2_000
"""Places where an object could start, counted from the end."""

_OPENING = re.compile(r'\{\s*+"')
_OPEN_FENCE = re.compile(r"```\w*\Z")
_DECODER = json.JSONDecoder(strict=False)  # models put real line breaks in strings


@dataclass(frozen=True)
class Found:
    data: dict[str, Any]
    preamble: str
    """The text before the object, without its code fence."""


def last_object(text: str) -> Found | None:
    """The last outermost object. If that one is broken there is none: an earlier one may be a quote or a draft."""
    text = text[-MAX_SCANNED:]
    openings = deque(_OPENING.finditer(text), maxlen=MAX_OPENINGS)
    first = openings[0].start() if openings else 0
    before, text = text[:first], text[first:]  # each decoding error counts the lines above it
    data, start, read = None, 0, 0
    for opening in openings:
        if opening.end() - first < read:
            continue
        start = opening.start() - first
        try:
            data, read = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            data, read = None, error.pos
        except (RecursionError, ValueError):  # nesting, or an integer, past Python's own limits
            return None
    return None if data is None else Found(data, _OPEN_FENCE.sub("", (before + text[:start]).rstrip()).strip())


def required_object(text: str, name: str, usage: Usage) -> dict[str, Any]:
    if found := last_object(text):
        return found.data
    said = f": {one_line(text, 200)}" if text.strip() else "."
    raise AgentFailed("crash", f"{name} answered with no JSON object{said}", "Ask again, or ask another.", usage=usage)
