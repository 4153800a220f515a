"""What the ledger records of a post."""

import hashlib

from mobius.forge.posts import Post


def body_digest(salt: bytes, body: str) -> bytes:
    return hashlib.sha256(salt + body.encode()).digest()


def post_leaf(post: Post, digest: bytes) -> bytes:
    fields = ("post", post.ticket, str(post.seq), post.kind, post.author, post.created_at, post.facts)
    return "\0".join(fields).encode() + b"\0" + digest
