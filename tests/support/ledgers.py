"""Threads to audit, and the Merkle tree as RFC 6962 spells it out."""

from hashlib import sha256

from mobius.forge import events as e
from mobius.forge.audit import audit_source
from mobius.ledger.audit import audit


def run_audit(ledger, since=None):
    return audit(ledger.database, ledger.home, [audit_source], since)


def add_notes(forge, ticket, *bodies):
    if not forge.exists(ticket):
        forge.create(ticket, "project")
    with forge.edit(ticket) as thread:
        return [thread.append(e.Note(), e.USER, body).seq for body in bodies]


def add_turn(forge, ticket, report, directive):
    """A goal, a plan, a claim, the turn (post 4), its directive (post 5) and its commit."""
    forge.create(ticket, "project")
    seats = (e.Seat(name="a", spec="cmd:a"), e.Seat(name="b", spec="cmd:b"))
    with forge.edit(ticket) as thread:
        thread.append(e.Goal(), e.USER, "Fix the parser")
        thread.append(e.Plan(seats=seats, tree="1" * 40), e.USER)
        thread.append(e.Claim(seat="a", cycle=1), "a")
        thread.append(e.Turn(cycle=1, initiator=e.USER, executor="a", status="continue", seconds=1.5), "a", report)
        thread.append(e.Directive(cycle=1), "a", directive)
        thread.append(e.Commit(cycle=1, commit="2" * 40, tree="3" * 40), e.MOBIUS, "a diff")


def mth(items):
    if len(items) < 2:
        return sha256(b"\0" + items[0] if items else b"").digest()
    k = _k(items)
    return sha256(b"\1" + mth(items[:k]) + mth(items[k:])).digest()


def path(m, items):
    if len(items) == 1:
        return []
    k = _k(items)
    return [*path(m, items[:k]), mth(items[k:])] if m < k else [*path(m - k, items[k:]), mth(items[:k])]


def subproof(m, items, whole=True):
    if m == len(items):
        return [] if whole else [mth(items)]
    k = _k(items)
    if m <= k:
        return [*subproof(m, items[:k], whole), mth(items[k:])]
    return [*subproof(m - k, items[k:], False), mth(items[:k])]


def _k(items):
    return max(2**power for power in range(64) if 2**power < len(items))
