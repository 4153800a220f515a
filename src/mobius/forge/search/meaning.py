"""Search by meaning, for those who choose the `encoders` extra: embeddings find, and a cross-encoder orders."""

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import func, insert, select

from mobius import encoders
from mobius.forge.forge import Forge
from mobius.forge.search import cues, index, outline
from mobius.forge.search.follow import caught_up
from mobius.forge.search.outline import Outline
from mobius.forge.search.ranking import Ranking
from mobius.forge.thread import Thread
from mobius.store.fulltext import highest
from mobius.store.schema.search import embeddings

_BATCH = 256
_RERANKED = 12
_CONTEXT = (0.25, 0.5, 1, 0.25)
"""The parts that the two passages before, the passage itself and the next have in its meaning."""
_OVERLAP = 0.35
"""Likeness counts shared words over again, so this much of their own score is taken back."""
_SIMILARITY, _RERANKING = 0.8, 0.5
"""Weights beside those in `ranking`: per standard deviation of the cosine, and per logit."""


def embed_thread(forge: Forge, ticket: str) -> None:
    """Embed the passages that have no vector yet. The model never runs with the ticket locked."""
    while True:
        with caught_up(forge, ticket, index.INDEX) as thread:
            first = _embedded(thread)
            records = outline.whole(thread.tx, thread.key)[first:][:_BATCH]
            texts = [_text(thread, record) for record in records]
        if not texts:
            return
        vectors = encoders.embed(texts).astype("<f2")
        with forge.edit(ticket) as thread:
            # Meanwhile another process may have done the same, or erased one of the posts.
            now = outline.whole(thread.tx, thread.key)[first:][: len(records)]
            if _embedded(thread) == first and now.tobytes() == records.tobytes():
                rows = [{"passage": number, "vector": vector.tobytes()} for number, vector in enumerate(vectors, first)]
                thread.tx.execute(insert(embeddings).values(ticket=thread.key), rows)


def refine(thread: Thread, records: Outline, query: str, ranking: Ranking) -> Ranking:
    stored = select(embeddings.c.passage, embeddings.c.vector).where(embeddings.c.ticket == thread.key)
    rows = thread.tx.execute(stored.where(embeddings.c.passage < len(records)).order_by(embeddings.c.passage)).all()
    if not rows:
        return ranking
    vectors = np.frombuffer(b"".join(vector for _, vector in rows), "<f2").reshape(len(rows), -1).astype(np.float32)
    # With an author's name left in, every greeting of that author would look alike to it.
    asked = encoders.embed([cues.topic(query, set(records["author"].tolist()))])[0]
    scores, related = ranking.scores - _OVERLAP * ranking.wording, records["length"] > 0
    scores[[number for number, _ in rows]] += _SIMILARITY * _likeness(vectors, asked)
    scores[~related] = scores.min() - 1
    top = highest(scores, _RERANKED)
    logits = encoders.rerank(query, [_text(thread, record) for record in records[top]])
    scores[top] += _RERANKING * (logits - logits.min())
    return ranking._replace(scores=scores, related=related)


def _likeness(vectors: NDArray[np.float32], asked: NDArray[np.float32]) -> NDArray[np.float64]:
    """As z-scores. What all of a thread's passages share is taken out, and each is read with its neighbours."""
    own = vectors - vectors.mean(axis=0)
    padded = np.pad(_unit(own), ((2, 1), (0, 0)))
    read = np.zeros_like(own)
    for start, part in enumerate(_CONTEXT):
        read += part * padded[start : start + len(own)]
    cosines = _unit(read) @ asked
    return np.asarray((cosines - cosines.mean()) / max(cosines.std(), 0.01))


def _unit(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-3))


def _embedded(thread: Thread) -> int:
    last = thread.tx.scalar(select(func.max(embeddings.c.passage)).where(embeddings.c.ticket == thread.key))
    return 0 if last is None else int(last) + 1


def _text(thread: Thread, record: np.void) -> str:
    post, text = index.passage(thread, record)
    return f"{post.author}: {text}"
