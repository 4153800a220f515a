"""A post together with its place in the ledger."""

from typing import NamedTuple

from sqlalchemy import select

from mobius.forge.forge import Forge
from mobius.forge.leaves import body_digest, post_leaf
from mobius.forge.posts import Post
from mobius.forge.thread import Thread
from mobius.ledger.audit import AuditFailed
from mobius.ledger.ledger import Ledger
from mobius.store.schema.forge import posts


class LoggedPost(NamedTuple):
    post: Post
    leaf: int
    digest: bytes
    salt: bytes | None
    """None once the text is erased."""

    @property
    def data(self) -> bytes:
        return post_leaf(self.post, self.digest)


class PostReceipt(NamedTuple):
    text: str
    salt: bytes | None
    """The receipt holds only a digest of the post's text. Whoever is given the salt too can match the two."""


def logged_post(thread: Thread, seq: int) -> LoggedPost:
    post = thread.post(seq)
    query = select(posts.c.leaf, posts.c.salt, posts.c.erased_digest)
    leaf, salt, erased = thread.tx.execute(query.where(posts.c.ticket == thread.key, posts.c.seq == seq)).one()
    if salt is None and erased is None:
        raise AuditFailed(f"post {seq} of ticket {thread.id}", "has lost its salt")
    return LoggedPost(post, leaf, erased if salt is None else body_digest(salt, post.body), salt)


def post_receipt(forge: Forge, ledger: Ledger, ticket: str, seq: int) -> PostReceipt:
    with forge.read(ticket) as thread:
        logged = logged_post(thread, seq)
    return PostReceipt(ledger.receipt(logged.leaf, logged.data), logged.salt)
