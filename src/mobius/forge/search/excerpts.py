"""Cut a long text down to the parts that matter."""

import re
from collections.abc import Sequence

from mobius.store.words import fold
from mobius.text import clip

_PIECE = 240
_GAP = 40
"""Room for the line that stands for what was cut."""
_TROUBLE = ("error", "fail", "traceback", "assert", "panic", "exception")


def excerpt(text: str, limit: int, terms: Sequence[str] = ()) -> str:
    """At most `limit` characters: the parts that hold the search terms or tell of a fault, the start and the end."""
    if len(text) <= limit:
        return text
    size = min(_PIECE, (limit - 2 * _GAP) // 2)
    if size < 40:
        return clip(text, limit) if limit >= 70 else text[: limit - 1] + "…"
    least = size // 3
    pieces = re.findall(rf"(?s).{{1,{size}}}\Z|.{{{least},{size - 1}}}\n|.{{{least},{size - 1}}}\s|.{{{size}}}", text)
    worth = _worth(pieces, terms)
    kept: set[int] = set()
    room = limit - _GAP
    for place in sorted(range(len(pieces)), key=worth.__getitem__, reverse=True):
        # A piece on its own splits a gap in two, and one between two kept pieces closes a gap.
        cost = len(pieces[place]) + _GAP * (1 - (place - 1 in kept) - (place + 1 in kept))
        if cost <= room:
            kept.add(place)
            room -= cost
        elif room < least:
            break
    return _joined(pieces, kept)


def _worth(pieces: Sequence[str], terms: Sequence[str]) -> list[float]:
    folded = [fold(piece) for piece in pieces]
    own = [0.0] * len(pieces)
    # A stem may end in a letter that its word lacks: "retry" becomes "retri".
    wanted = dict.fromkeys(_TROUBLE, 0.5) | {term[:-1] if len(term) > 4 else term: 1.0 for term in terms}
    whole = "".join(folded)
    for term, weight in wanted.items():
        places = [place for place, piece in enumerate(folded) if term in piece] if term in whole else []
        for place in places:
            own[place] += weight / len(places) ** 0.5
    around = [0.0, *own, 0.0]
    return [
        score + 0.3 * max(around[place], around[place + 2]) + 0.6 / (place + 1) + 0.5 / (len(own) - place)
        for place, score in enumerate(own)
    ]


def _joined(pieces: Sequence[str], kept: set[int]) -> str:
    text, missing = "", 0
    for place, piece in enumerate([*pieces, ""]):
        if piece and place not in kept:
            missing += len(piece)
            continue
        if missing:
            text += "\n" if text and not text.endswith("\n") else ""
            text += f"[… {missing:,} characters left out …]\n"
        text, missing = text + piece, 0
    return text
