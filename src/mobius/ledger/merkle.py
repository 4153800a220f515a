"""Merkle trees as RFC 6962 section 2.1 defines them, and the verifiers of RFC 9162. Pure."""

from collections.abc import Iterable, Sequence
from hashlib import sha256

from mobius.errors import MobiusError

EMPTY_ROOT = sha256().digest()
HASH_SIZE = 32

Subtree = tuple[int, int]
"""`(level, last)`: the 2**level leaves that end with leaf `last`. Once complete, it never changes."""


class NotVerified(MobiusError):
    """A proof, a signature or a stored record is not what it claims to be."""


def leaf_hash(data: bytes) -> bytes:
    return sha256(b"\0" + data).digest()


def node_hash(left: bytes, right: bytes) -> bytes:
    return sha256(b"\1" + left + right).digest()


def subtrees(start: int, end: int) -> list[Subtree]:
    """The complete subtrees, left to right, that make up a node of the tree."""
    found = []
    while start < end:
        level = (end - start).bit_length() - 1
        start += 1 << level
        found.append((level, start - 1))
    return found


def root_of(hashes: Sequence[bytes]) -> bytes:
    """A node's hash, from the hashes of its `subtrees`."""
    root = hashes[-1] if hashes else EMPTY_ROOT
    for left in hashes[-2::-1]:
        root = node_hash(left, root)
    return root


def grow(size: int, edge: Sequence[bytes], leaves: Iterable[bytes]) -> list[bytes]:
    """The hashes of the subtrees that new leaves complete, in that order. `edge` is those of `subtrees(0, size)`."""
    stack, completed = list(edge), []
    for end, node in enumerate(leaves, size + 1):
        completed.append(node)
        while end % 2 == 0:
            node, end = node_hash(stack.pop(), node), end // 2
            completed.append(node)
        stack.append(node)
    return completed


def inclusion_path(index: int, size: int) -> list[tuple[int, int]]:
    """The range of leaves under each node of PATH (RFC 6962, 2.1.1)."""
    path, start, end = [], 0, size
    while end - start > 1:
        middle = _split(start, end)
        path.append((middle, end) if index < middle else (start, middle))
        start, end = (start, middle) if index < middle else (middle, end)
    return path[::-1]


def consistency_path(old: int, new: int) -> list[tuple[int, int]]:
    """The range of leaves under each node of PROOF (RFC 6962, 2.1.2), for 0 < old <= new."""
    path, start, end = [], 0, new
    while end != old:
        middle = _split(start, end)
        path.append((middle, end) if old <= middle else (start, middle))
        start, end = (start, middle) if old <= middle else (middle, end)
    if start > 0:
        path.append((start, end))
    return path[::-1]


def includes(size: int, root: bytes, index: int, leaf: bytes, proof: Sequence[bytes]) -> bool:
    """RFC 9162, 2.1.3.2. `leaf` is a leaf hash."""
    if not 0 <= index < size or any(len(node) != HASH_SIZE for node in (leaf, *proof)):
        return False
    sides = _sides(index, size - 1)
    for sibling, on_left in zip(proof, sides, strict=False):
        leaf = node_hash(sibling, leaf) if on_left else node_hash(leaf, sibling)
    return len(proof) == len(sides) and leaf == root


def extends(old: int, old_root: bytes, new: int, new_root: bytes, proof: Sequence[bytes]) -> bool:
    """RFC 9162, 2.1.4.2. There is no proof from the empty tree, since it would hold of any tree."""
    if not 0 < old < new:
        return 0 < old == new and not proof and old_root == new_root
    path = [old_root, *proof] if old.bit_count() == 1 else proof
    level = (old & -old).bit_length() - 1
    sides = _sides((old - 1) >> level, (new - 1) >> level)
    if len(path) != len(sides) + 1 or any(len(node) != HASH_SIZE for node in path):
        return False
    first = second = path[0]
    for sibling, on_left in zip(path[1:], sides, strict=True):
        first = node_hash(sibling, first) if on_left else first
        second = node_hash(sibling, second) if on_left else node_hash(second, sibling)
    return first == old_root and second == new_root


def _split(start: int, end: int) -> int:
    return start + (1 << (end - start - 1).bit_length() - 1)


def _sides(node: int, last: int) -> list[bool]:
    """For each sibling on the way from a node to the root, whether it is on the left. `last` ends the node's level."""
    sides = []
    while last:
        if node % 2 or node < last:
            sides.append(node % 2 == 1)
        node, last = node // 2, last // 2
    return sides
