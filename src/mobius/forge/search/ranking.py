"""Score a thread's passages for a query, with no model.

The answer to a question seldom repeats its words: they are in the post before, or elsewhere in the same sitting. So a
term counts for the passages around it too. A score is a sum of evidence in log-odds, with weights fitted on
conversations (see benchmarks/retrieval.py) and rounded.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mobius.forge.search import cues
from mobius.forge.search.outline import RECORD, Outline
from mobius.store.fulltext import Matches, rarity
from mobius.store.words import words

Scores = NDArray[np.float64]

# What a term is worth at each distance, weakest first. It reaches further forward, to the replies.
_REACH = {-4: 0.3, 4: 0.35, -3: 0.35, 3: 0.45, -2: 0.55, -1: 0.6, 2: 0.72, 1: 0.85, 0: 1.0}
_MARGIN = 4
_DISTANCES = np.array(list(_REACH))[:, None] + _MARGIN
_WORTH = np.array(list(_REACH.values()))[:, None]

_NEARBY, _OWN, _SITTING = 6.5, 0.6, 1.8
_AUTHOR, _FIRST_AUTHOR, _PERIOD, _TIME, _LENGTH, _OPENING = 1.4, 1.4, 5.0, 2.2, 0.4, 0.5
_NAME_AS_TERM = 0.1
"""An author's name in a query mostly says whose posts are wanted, and not that they should mention it."""

_PAUSE_MINUTES, _LONGEST_SITTING = 30, 50
_DAY_MINUTES = 24 * 60
_YEAR_MINUTES = 525_960


class Ranking(NamedTuple):
    scores: Scores
    wording: Scores
    """The part of the scores that comes from the query's terms."""
    own: Scores
    """BM25 of the passage's own words."""
    related: NDArray[np.bool_]
    """There is some reason to show it."""


class _Shape(NamedTuple):
    """What ranking needs of a thread, whatever the query."""

    sittings: NDArray[np.intp]
    prior: Scores
    authors: NDArray[np.uint32]
    known_authors: frozenset[int]
    present: NDArray[np.bool_]


def rank(outline: Outline, query: str, matches: Sequence[Matches]) -> Ranking:
    shape = _shape(outline.view(np.uint8).tobytes())
    authored, names = _authors(shape, query)
    weights = [each.rarity * (_NAME_AS_TERM if each.term in names else 1) for each in matches]
    own = np.zeros(len(outline))
    for each, weight in zip(matches, weights, strict=True):
        own[each.documents] += weight * each.brevity
    wording = (
        _OWN * _scaled(own)
        + _NEARBY * _scaled(_nearby(len(outline), matches, weights))
        + _SITTING * _by_sitting(shape.sittings, [each for each in matches if each.term not in names])
    )
    evidence = wording + _period(outline, query) + authored
    scores = evidence + shape.prior
    if cues.asks_time(query):
        scores += _TIME * outline["tells_time"]
    return Ranking(scores, wording, own, (evidence > 0.01) & shape.present)


@lru_cache(maxsize=4)
def _shape(packed: bytes) -> _Shape:
    outline = np.frombuffer(packed, RECORD)
    opens, authors = _openings(outline), np.ascontiguousarray(outline["author"])
    prior = _LENGTH * np.log(np.minimum(outline["length"], 400) + 20.0) + _OPENING * opens
    return _Shape(np.cumsum(opens) - 1, prior, authors, frozenset(authors.tolist()), outline["length"] > 0)


def _nearby(size: int, matches: Sequence[Matches], weights: Sequence[float]) -> Scores:
    """Each term counts once for a passage, at its nearest: three terms close by beat one term three times."""
    total = np.zeros(size + 2 * _MARGIN)
    for each, weight in zip(matches, weights, strict=True):
        nearest = np.zeros(len(total))
        nearest.put(each.documents + _DISTANCES, np.repeat(weight * _WORTH, len(each.documents)))  # the last one stays
        total += nearest
    return np.asarray(total[_MARGIN:-_MARGIN])


def _openings(outline: Outline) -> NDArray[np.bool_]:
    """Where a sitting begins: after a pause, or when the last has grown too long to be about one thing."""
    places, minutes = np.arange(len(outline)), outline["minute"].astype(np.int64)
    paused = np.abs(np.diff(minutes, prepend=minutes[0])) > _PAUSE_MINUTES
    return np.asarray((places - np.maximum.accumulate(places * paused)) % _LONGEST_SITTING == 0)


def _by_sitting(sittings: NDArray[np.intp], matches: Sequence[Matches]) -> Scores:
    """BM25 with each sitting as one document."""
    count = int(sittings[-1]) + 1
    scores = np.zeros(count)
    for each in matches:
        times = np.bincount(sittings[each.documents], minlength=count)
        scores += rarity(int(np.count_nonzero(times)), count) * times / (times + 1.2)
    return _scaled(scores).take(sittings)


def _authors(shape: _Shape, query: str) -> tuple[Scores, set[str]]:
    """The gain of passages by authors whom the query names, and the terms that name them."""
    gain = np.zeros(len(shape.authors))
    terms: set[str] = set()
    for key, name in cues.names(query).items():
        if key in shape.known_authors:
            gain += (shape.authors == key) * (_AUTHOR if terms else _AUTHOR + _FIRST_AUTHOR)
            terms.update(words(name))
    return gain, terms


def _period(outline: Outline, query: str) -> Scores | float:
    """What happened on a date is told then or in the days after, and hardly before."""
    first, last = sorted(1970 + int(minute) // _YEAR_MINUTES for minute in outline["minute"][[0, -1]])
    gain: Scores | float = 0.0
    for start, end in cues.periods(query, range(first - 1, last + 2)[-20:]):
        days = outline["minute"] // _DAY_MINUTES
        gain = np.maximum(gain, _PERIOD * np.exp(-np.maximum(start - days, 0) / 2 - np.maximum(days - end, 0) / 7))
    return gain


def _scaled(scores: Scores) -> Scores:
    return scores / (scores.max() or 1)
