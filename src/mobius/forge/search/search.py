"""Find posts in a thread."""

import re
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import func, select

from mobius.errors import UsageError
from mobius.forge.forge import Forge
from mobius.forge.posts import Post
from mobius.forge.search import index, meaning, outline
from mobius.forge.search.follow import caught_up
from mobius.forge.search.outline import Outline
from mobius.forge.search.ranking import Ranking, rank
from mobius.forge.thread import Thread
from mobius.store.fulltext import highest, query_terms
from mobius.store.schema.forge import posts
from mobius.store.words import fold
from mobius.text import storable

DEFAULT_LIMIT = 10
MAX_LIMIT = 10_000
MAX_QUERY = 20_000
"""Characters."""

_PROSE = 3
"""Words. A shorter query is a look-up, which finds only the posts that hold its terms."""
_COMPARED = 30
"""Passages with every term, in which the query is looked for as it was typed."""


def search(forge: Forge, ticket: str, query: str, limit: int = DEFAULT_LIMIT, *, encoders: bool = False) -> list[Post]:
    """Best first. Any text is a valid query. `encoders` adds search by meaning, which loads two small models."""
    if not 1 <= limit <= MAX_LIMIT:
        raise UsageError(f"A search can't return {limit:,} posts.", f"Give a limit from 1 to {MAX_LIMIT:,}.")
    if len(query) > MAX_QUERY:
        raise UsageError(f"A query holds at most {MAX_QUERY:,} characters.", "Search for the part that matters.")
    query = storable(query).strip()
    if encoders and query:
        meaning.embed_thread(forge, ticket)
    with caught_up(forge, ticket, index.INDEX) as thread:
        seqs = _first_times(_ranked(thread, query, limit, encoders)) if query else iter(())
        return [thread.post(seq) for seq in islice(seqs, limit)]


def _ranked(thread: Thread, query: str, limit: int, encoders: bool) -> Iterator[int]:
    """Seqs, some of them more than once: the query as typed, then all its terms, then the rest by score."""
    records, terms = outline.whole(thread.tx, thread.key), query_terms(query)
    if not len(records):
        return
    matches = index.passages(thread.tx, thread.key).matches(terms)
    ranking = rank(records, query, matches)
    if len(query.split()) < _PROSE:
        ranking = ranking._replace(related=ranking.own > 0)
    whole = records[:0]
    if matches and len(matches) == len(terms):
        complete = np.bincount(np.concatenate([each.documents for each in matches]), minlength=len(records)) == len(
            terms
        )
        whole = records[_best(ranking._replace(scores=ranking.own, related=complete), _COMPARED)]

    typed = _as_typed(thread, query, whole)
    if not typed and (not ranking.related.any() or _is_symbol(query)):
        typed = _scanned(thread, query, limit)
    yield from typed
    if encoders:
        ranking = meaning.refine(thread, records, query, ranking)
    # What lies around a match must not come before the match.
    closest = ranking._replace(related=ranking.own > 0.8 * ranking.own.max())
    leaders = whole[:3] if len(whole) else records[_best(closest, int(not encoders))]
    yield from chain(leaders["seq"].tolist(), _by_score(records, ranking, limit))


def _by_score(records: Outline, ranking: Ranking, limit: int) -> Iterator[int]:
    yield from records["seq"][_best(ranking, 4 * limit)].tolist()
    yield from records["seq"][_best(ranking, len(records))].tolist()  # reached only if a few posts held all of those


def _best(ranking: Ranking, limit: int) -> NDArray[np.intp]:
    places = np.flatnonzero(ranking.related)
    return places.take(highest(ranking.scores[places], limit))


def _as_typed(thread: Thread, query: str, records: Outline) -> list[int]:
    if not len(records) or (query.isalpha() and query.isascii() and not any(map(str.isupper, query[1:]))):
        return list(map(int, records["seq"]))  # any form of a plain word will do
    wanted, found = _plain(query), (index.passage(thread, record) for record in records)
    return [each.post.seq for each in found if wanted in _plain(each.text)]


def _scanned(thread: Thread, query: str, limit: int) -> list[int]:
    """What the index can't find: punctuation, stop words, part of a word. This reads the thread, newest first."""
    holding = (
        select(posts.c.seq)
        .where(posts.c.ticket == thread.key, posts.c.kind.not_in(index.BOOKKEEPING))
        .where(func.length(func.replace(func.lower(posts.c.body), func.lower(query), "")) < func.length(posts.c.body))
    )
    return list(thread.tx.scalars(holding.order_by(posts.c.seq.desc()).limit(limit)))


def _is_symbol(query: str) -> bool:
    """Such as `C++`, `--force` or `a != b`, where the punctuation is the point."""
    return len(query.split()) <= _PROSE and bool(re.search(r"[^\w\s'’.,?/-]|--|\.\.", query))


def _plain(text: str) -> str:
    return " ".join(fold(text).split())


def _first_times(seqs: Iterator[int]) -> Iterator[int]:
    seen: set[int] = set()
    for seq in seqs:
        if seq not in seen:
            seen.add(seq)
            yield seq
