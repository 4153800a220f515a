"""The auditor. It only reads, and shares none of the writer's tree code, so that a fault in one shows in the other.

It checks, in one snapshot and in this order: the keys, the stored checkpoint, the tree recomputed from its leaves,
the earlier checkpoint if one is given, each record against its leaf, and that no leaf is left without a record.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, func, select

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
    with tx.execute(query, execution_options={"yield_per": 500}) as result:
        for rows in result.partitions():
            yield from rows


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
    hashes: dict[int, bytes | None] = {}
    roots, edge, end = {0: sha256().digest()}, list[bytes](), 0
    stored = _stored_nodes(tx)
    placed = select(leaves).where(leaves.c.position.is_not(None)).order_by(leaves.c.position)
    for end, (id, leaf, position) in enumerate(stream(tx, placed), 1):
        if position != end - 1 or not isinstance(node := next(stored, None), bytes):
            raise AuditFailed(f"leaf {end - 1}", "was removed or moved")
        hashes[id] = node if node == leaf else None
        for level in range(1, (end & -end).bit_length()):
            node = sha256(b"\1" + edge.pop() + node).digest()
            if node != next(stored, None):
                raise AuditFailed(f"the node over leaves {end - 2**level} to {end - 1}", "doesn't match them")
        edge.append(node)
        if end in wanted:
            for left in edge[-2::-1]:
                node = sha256(b"\1" + left + node).digest()
            roots[end] = node
    if end != size or next(stored, None) is not None:
        raise AuditFailed(f"leaf {min(end, size)}", "and those after it were removed or inserted")
    hashes.update(stream(tx, select(leaves.c.id, leaves.c.hash).where(leaves.c.position.is_(None))))
    return hashes, roots


def _stored_nodes(tx: Connection) -> Iterator[bytes]:
    first, last, count = tx.execute(select(func.min(nodes.c.id), func.max(nodes.c.id), func.count())).one()
    if count and (first, last) != (0, count - 1):
        raise AuditFailed("a node of the tree", "was removed or moved")
    return (node for (node,) in stream(tx, select(nodes.c.hash).order_by(nodes.c.id)))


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
