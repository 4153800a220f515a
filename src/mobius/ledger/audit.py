"""The auditor. It only reads, and shares none of the writer's tree code, so that a fault in one shows in the other.

It checks, in one snapshot and in this order: the keys, the stored checkpoint, the tree recomputed from its leaves,
the earlier checkpoint if one is given, each record against its leaf, and that no leaf is left without a record.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from hashlib import sha256
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, select

from mobius.ledger.keys import RESTORE, KeyFiles, pinned
from mobius.ledger.merkle import NotVerified
from mobius.ledger.note import VerifierKey
from mobius.ledger.receipts import Checkpoint, verify_checkpoint
from mobius.ledger.signatures import Signature
from mobius.store.database import Database
from mobius.store.schema.ledger import head, keys, leaves, nodes

Source = Callable[[Connection], Iterable[tuple[int, bytes, str]]]
"""Yields each record of one kind: its leaf's id, the leaf's data rebuilt from the record, and a name for people.

It raises `AuditFailed` for whatever else is wrong with a record. It may trust `keys.pinned`, which is checked first.
"""

Progress = Callable[[int, int], object]
"""Called with the records checked so far, and the total."""

PROGRESS_EVERY = 10_000


class AuditFailed(NotVerified):
    def __init__(self, record: str, fault: str, fix: str = RESTORE) -> None:
        super().__init__(f"The audit failed: {record} {fault}.", fix)
        self.record = record


class Audited(NamedTuple):
    records: int
    signed: int
    """How many of them the latest checkpoint covers."""


def audit(
    database: Database,
    home: Path,
    sources: Sequence[Source],
    since: str | None = None,
    progress: Progress = lambda done, total: None,
) -> Audited:
    """Raise `AuditFailed` at the first bad record. `since` is a checkpoint that was kept somewhere else."""
    with database.read() as tx:
        known = pinned(tx)
        rotations = list(_rotations(tx))
        size, latest = _head(tx, known)
        if known:
            KeyFiles(home).load(known[-1])  # or else whoever can write the database could pin a key of their own
        earlier = None if since is None else _earlier(since, known, size)
        hashes, roots = _recompute(tx, size, {at.size for at in (latest, earlier) if at})
        total = len(hashes)
        _account_for(tx, [lambda _: rotations, *sources], hashes, progress)
        if latest and roots.get(latest.size) != latest.root:
            raise AuditFailed("the tree", f"doesn't match the signed checkpoint of {latest.size} leaves")
        if earlier and roots.get(earlier.size) != earlier.root:
            raise AuditFailed("the ledger", f"has forked: its first {earlier.size} leaves are not the checkpoint's")
        return Audited(total, latest.size if latest else 0)


def stream(tx: Connection, query: Select[*tuple[Any, ...]]) -> Iterator[Any]:
    """Rows, without holding them all in memory."""
    return chain.from_iterable(tx.execute(query, execution_options={"yield_per": 200}).partitions())


def _rotations(tx: Connection) -> Iterator[tuple[int, bytes, str]]:
    """Each key vouches for the one before it, so trust in the current key reaches them all."""
    previous = None
    for expected, (version, key, signature, leaf) in enumerate(tx.execute(select(keys).order_by(keys.c.version)), 1):
        name, statement = f"key version {expected}", f"key\0{version}\0{key}\0{previous}"
        vouches = Signature(key=key, version=expected, signature=str(signature)).covers("rotation", statement.encode())
        if version != expected or not (vouches if previous else signature is None and leaf is None):
            raise AuditFailed(name, "was removed, altered or inserted")
        if previous:
            yield leaf, f"{statement}\0{signature}".encode(), name
        previous = key


def _head(tx: Connection, known: Sequence[VerifierKey]) -> tuple[int, Checkpoint | None]:
    rows = tx.execute(select(head.c.size, head.c.checkpoint)).all()
    if not rows and not known:
        return 0, None
    try:
        [(size, note)] = rows
        text, _, signatures = str(note).partition("\n\n")
        for line in signatures.splitlines(keepends=True):  # one by one, since a verifier skips those it doesn't know
            verify_checkpoint(f"{text}\n\n{line}", known)
        return int(size), verify_checkpoint(str(note), known[-1:])
    except (ValueError, NotVerified):
        raise AuditFailed("the stored checkpoint", "is missing, or isn't signed by the pinned key") from None


def _earlier(note: str, known: Sequence[VerifierKey], size: int) -> Checkpoint:
    try:
        earlier = verify_checkpoint(note, known)
    except NotVerified as error:
        fix = "If the file is whole and came from this ledger, the database was replaced or rolled back since."
        raise AuditFailed("the given checkpoint", f"is not this ledger's. {error.cause[:-1]}", fix) from None
    if earlier.size > size:
        raise AuditFailed("the ledger", f"was rolled back: its tree has {size} leaves, and once had {earlier.size}")
    return earlier


def _recompute(tx: Connection, size: int, wanted: set[int]) -> tuple[dict[int, bytes | None], dict[int, bytes]]:
    """Each leaf's hash by its id, None where the tree holds another; and the roots at the wanted sizes."""
    stored = iter(_stored_nodes(tx, size))
    hashes, order = _leaves(tx, size)
    roots, edge = {0: sha256().digest()}, list[bytes]()
    for end, id in enumerate(order, 1):
        node, width = next(stored), 2
        if node != hashes[id]:
            hashes[id] = None  # reported later, when the record that claims it can be named
        while end % width == 0:
            node = sha256(b"\1" + edge.pop() + node).digest()
            if node != next(stored):
                raise AuditFailed(f"the node over leaves {end - width} to {end - 1}", "doesn't match them")
            width *= 2
        edge.append(node)
        if end in wanted:
            for left in edge[-2::-1]:
                node = sha256(b"\1" + left + node).digest()
            roots[end] = node
    return hashes, roots


def _stored_nodes(tx: Connection, size: int) -> Sequence[bytes]:
    count = 2 * size - size.bit_count()
    found = tx.scalars(select(nodes.c.hash).order_by(nodes.c.id)).all()
    strays = tx.scalar(select(nodes.c.id).where((nodes.c.id < 0) | (nodes.c.id >= len(found))).limit(1))
    if len(found) != count or strays is not None or set(map(type, found)) - {bytes}:
        raise AuditFailed("the tree", f"doesn't have the {count:,} nodes that its {size:,} leaves make")
    return found


def _leaves(tx: Connection, size: int) -> tuple[dict[int, bytes | None], list[int]]:
    """Every leaf's hash by its id, and the ids of those in the tree, in its order."""
    hashes: dict[int, bytes | None] = {}
    order: list[Any] = [None] * size
    for id, leaf, position in stream(tx, select(leaves)):
        hashes[id] = leaf
        if position is not None:
            if not (isinstance(position, int) and 0 <= position < size) or order[position] is not None:
                raise AuditFailed(f"leaf {position}", "was inserted or moved")
            order[position] = id
    if None in order:
        raise AuditFailed(f"leaf {order.index(None)}", "was removed or moved")
    return hashes, order


def _account_for(
    tx: Connection, sources: Iterable[Source], hashes: dict[int, bytes | None], progress: Progress
) -> None:
    total = len(hashes)
    for source in sources:
        for leaf, data, name in source(tx):
            if hashes.pop(leaf, None) != sha256(b"\0" + data).digest():
                raise AuditFailed(name, "is not what the ledger logged")
            if len(hashes) % PROGRESS_EVERY == 0:
                progress(total - len(hashes), total)
    for leaf in hashes:
        raise AuditFailed(f"the record of the leaf with id {leaf}", f"was deleted ({len(hashes):,} missing in all)")
