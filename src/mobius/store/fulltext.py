"""Full-text search over named collections of numbered documents.

The database only lists the documents that hold a term. Terms (`words`) and ranking are worked out here, so they are
the same on every database, and each collection is ranked by its own statistics.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, bindparam, insert, select, update

from mobius.store.postings import postings
from mobius.store.prepared import Prepared
from mobius.store.schema.search import collections
from mobius.store.words import words

MOST_TERMS = 96
"""Of a longer query, the longest terms are kept, as the likeliest to be rare."""
MOST_MATCHES = 20_000
"""A term in more documents than this is followed only to the highest-numbered ones."""

# A row id ends in its document's length, on a scale of quarter octaves, which spares ranking a look-up per match.
_LENGTH_BITS = 6
_LENGTHS = 2 ** (np.arange(1 << _LENGTH_BITS) / 4)
_K1, _B = 1.2, 0.4

_NAMED = collections.c.name == bindparam("collection")
_FIND = Prepared(select(collections.c.key, collections.c.documents, collections.c.terms).where(_NAMED))
_COUNT = Prepared(
    update(collections)
    .where(_NAMED)
    .values(documents=collections.c.documents + bindparam("more"), terms=collections.c.terms + bindparam("longer"))
)


class Matches(NamedTuple):
    """The documents that hold one term."""

    term: str
    documents: NDArray[np.int64]
    rarity: float
    """BM25's inverse document frequency."""
    brevity: NDArray[np.float64]
    """BM25's factor for each document's length: 1 at the average."""


class Collection:
    """Use it within one transaction, and change it within a `write`. Document numbers run from 0 to 2**36 - 1."""

    def __init__(self, tx: Connection, name: str) -> None:
        self._tx = tx
        self._name = name

    def add(self, documents: Iterable[tuple[int, str]]) -> None:
        """Each number must be new to the collection. Rising numbers are the quickest."""
        found = [(number, terms) for number, text in documents if (terms := set(words(text)))]
        if not found:
            return
        if not (known := self._find()):
            self._tx.execute(insert(collections), {"name": self._name, "documents": 0, "terms": 0})
            known = self._find()
            assert known
        for number, terms in found:
            length = min(round(4 * math.log2(len(terms))), len(_LENGTHS) - 1)
            postings(self._tx).add(self._tx, known[0], number << _LENGTH_BITS | length, terms)
        self._count(len(found), sum(len(terms) for _, terms in found))

    def remove(self, numbers: Iterable[int]) -> None:
        """This reads the whole collection's index, so remove many at a time. To erase their words, `purge` as well."""
        if (known := self._find()) and (unwanted := list(numbers)):
            lengths = postings(self._tx).remove(self._tx, known[0], unwanted, _LENGTH_BITS)
            self._count(-len(lengths), -sum(lengths))

    def matches(self, terms: Sequence[str], most: int = MOST_MATCHES) -> list[Matches]:
        """For each of the terms that some document holds."""
        known = self._find()
        if not known or not known[1]:
            return []
        key, total, length = known
        brevity = (_K1 + 1) / (1 + _K1 * (1 - _B + _B * _LENGTHS * total / length))
        found = []
        for term, listed in zip(terms, postings(self._tx).lists(self._tx, key, terms, most), strict=True):
            if listed:
                rows = np.fromstring(listed, dtype=np.int64, sep=" ")
                documents = rows >> _LENGTH_BITS
                found.append(Matches(term, documents, _rarity(documents, total, most), brevity[rows % len(_LENGTHS)]))
        return found

    def best(self, query: str, limit: int, most: int = MOST_MATCHES) -> list[tuple[int, float]]:
        """Numbers and BM25 scores, best first and then highest first. Any text is a valid query."""
        found = self.matches(query_terms(query), most)
        if not found:
            return []
        numbers, places = np.unique(np.concatenate([each.documents for each in found]), return_inverse=True)
        scores = np.bincount(places, np.concatenate([each.rarity * each.brevity for each in found]))
        return [(int(numbers[place]), float(scores[place])) for place in highest(scores, limit)]

    def _find(self) -> tuple[int, int, int] | None:
        return next(iter(_FIND.rows(self._tx, collection=self._name)), None)

    def _count(self, documents: int, terms: int) -> None:
        _COUNT.rows(self._tx, collection=self._name, more=documents, longer=terms)


def purge(tx: Connection) -> None:
    """Leave no trace in the index of what was removed. It takes time in proportion to all collections together."""
    postings(tx).purge(tx)


def query_terms(query: str) -> list[str]:
    terms = list(dict.fromkeys(words(query)))
    return terms if len(terms) <= MOST_TERMS else sorted(terms, key=len, reverse=True)[:MOST_TERMS]


def highest(scores: NDArray[np.number], limit: int) -> NDArray[np.intp]:
    """The places of the highest scores, best first. Of equals, the later comes first."""
    if limit < 1:
        return np.arange(0)
    places = np.arange(len(scores))
    if limit < len(scores):
        places = np.flatnonzero(scores >= np.partition(scores, -limit)[-limit])
    return places[np.argsort(scores[places], kind="stable")[::-1][:limit]]


def rarity(holders: float, total: int) -> float:
    return math.log(1 + (total - holders + 0.5) / (holders + 0.5))


def _rarity(documents: NDArray[np.int64], total: int, most: int) -> float:
    if len(documents) < most:
        return rarity(len(documents), total)
    # The list was cut, so the term's share is judged from the stretch that it covers. It counts for less, too, since
    # it can lift only the documents of that stretch.
    covered = (documents[0] - documents[-1] + 1) / (documents[0] + 1)
    return rarity(min(total, len(documents) / covered), total) / 2
