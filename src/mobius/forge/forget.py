"""Erase a post's text, and leave a ledger that still verifies."""

from typing import NamedTuple

from sqlalchemy import select, update

from mobius.forge.events import USER, Directive, Turn
from mobius.forge.forge import Forge
from mobius.forge.leaves import Tombstone
from mobius.forge.logged import logged_post
from mobius.forge.search import index
from mobius.forge.thread import OpenThread, Thread
from mobius.ledger.ledger import Ledger
from mobius.store.schema.forge import posts, tickets
from mobius.store.schema.inbox import requests

OUT_OF_REACH = (
    "backups, exports, git and the ticket's workspace, the clients' own transcripts, other machines, "
    "and on PostgreSQL its write-ahead log and dead rows"
)
FORGOTTEN = "[forgotten]"
DISTINCTIVE = 12
"""Characters. A shorter text turns up inside others by chance."""
SAMPLE = 200


class Forgotten(NamedTuple):
    ticket: str
    erased: list[int]
    repeated_in: list[tuple[str, int]]
    """The ticket and seq of other posts that hold the same text. They are other records, so they are left."""


def affected(thread: Thread, seq: int) -> list[int]:
    """The post, and its twin: a plain-text answer is stored twice, as the report and as the next directive."""
    post = thread.post(seq)
    first = {Turn.kind: seq, Directive.kind: seq - 1}.get(post.kind)
    pair = thread.posts(first - 1, limit=2) if first else []
    twins = [(twin.kind, twin.body) for twin in pair] == [(Turn.kind, post.body), (Directive.kind, post.body)]
    return [twin.seq for twin in pair] if twins else [seq]


def forget(forge: Forge, ledger: Ledger, ticket: str, seq: int, by: str = USER) -> Forgotten:
    """Repeating it is harmless, and finishes one that was cut short."""
    with forge.edit(ticket) as thread:
        text, erased = thread.body(seq).strip(), affected(thread, seq)
        for each in erased:
            _erase(thread, ledger, each, by)
        _erase_in_inbox(thread, erased, text)
    forge.database.scrub()
    ledger.checkpoint()
    return Forgotten(ticket, erased, _repeats(forge, text))


def _erase(thread: OpenThread, ledger: Ledger, seq: int, by: str) -> None:
    logged = logged_post(thread, seq)
    if logged.salt is None:
        return
    signed = ledger.sign(Tombstone.kind, logged.data)
    row = update(posts).where(posts.c.ticket == thread.key, posts.c.seq == seq)
    thread.tx.execute(row.values(body="", salt=None, erased_digest=logged.digest))
    index.erase(thread.tx, thread.key, seq)
    tombstone = Tombstone(erased=seq, key_version=signed.version, signature=signed.signature)
    thread.append(tombstone, by, f"The text of post {seq} was erased.")


def _erase_in_inbox(thread: Thread, erased: list[int], text: str) -> None:
    """A request names the post that it came from. Its answer goes the other way, and becomes a post."""
    ends = (text[:SAMPLE], text[-SAMPLE:])  # a long copy has lost its middle
    for request in thread.tx.execute(select(requests).where(requests.c.ticket == thread.id)).mappings().all():
        copies = {name for name in ("text", "reasons", "answer") for end in ends if _holds(request[name], end)}
        if request["seq"] in erased:
            copies |= {name for name in ("text", "reasons") if request[name]}
        if _holds(text, request["answer"].strip()):
            copies.add("answer")
        if copies:
            thread.tx.execute(update(requests).where(requests.c.id == request["id"]), dict.fromkeys(copies, FORGOTTEN))


def _repeats(forge: Forge, text: str) -> list[tuple[str, int]]:
    if not text:
        return []
    likely = posts.c.body.contains(text[:SAMPLE], autoescape=True) if len(text) >= DISTINCTIVE else posts.c.body == text
    query = select(tickets.c.id, posts.c.seq, posts.c.body).join_from(posts, tickets).where(likely).order_by(posts.c.id)
    with forge.database.read() as tx:
        return [(ticket, seq) for ticket, seq, body in tx.execute(query) if _holds(body, text)]


def _holds(whole: str, text: str) -> bool:
    return text in whole if len(text) >= DISTINCTIVE else text == whole.strip() != ""
