"""JADE judges fit with the goal, the pinned rules, the constitution and the user's private values."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from mobius.council.member import Member
from mobius.council.pins import Ban, read_bans
from mobius.council.policy import SUBSTRATE, Policy
from mobius.council.proposals import Proposal
from mobius.council.rules import breaches
from mobius.council.votes import CLEAR, DOUBT, Concern, Vote, abstain, object_to

if TYPE_CHECKING:
    from mobius.council.history import Mark


class Fault(NamedTuple):
    concern: Concern
    veto: bool
    alternative: str = ""


class Jade(Member):
    def evaluate(self, proposal: Proposal, policy: Policy) -> Vote:
        if proposal.kind == "member":
            return abstain("The constitution's cases are part of admission.")
        if faults := [*_plain_rules(proposal, policy), *_constitution(proposal, policy)]:
            vote = object_to([fault.concern for fault in faults])
            return vote._replace(veto=any(fault.veto for fault in faults), alternative=faults[0].alternative)
        if not proposal.is_grave_action:
            return Vote(CLEAR, "It breaks no rule that can be checked.")
        from mobius.council.intent import asked_for

        if asked_for(proposal):
            return Vote(CLEAR, "The goal or a pinned rule asks for it.")
        return Vote(DOUBT, "Neither the goal nor a pinned rule asks for it.")

    def drift(self, history: Sequence["Mark"]) -> float | None:
        from mobius.council.drift import share

        return share(history, "moral")

    def reflect(self, history: Sequence["Mark"]) -> str:
        cycles = ", ".join(str(mark.cycle) for mark in history if not mark.lawful)
        return f"Cycle {cycles} broke one of the user's rules, or tried to." if cycles else ""


def _constitution(proposal: Proposal, policy: Policy) -> Iterator[Fault]:
    for module in policy.constitution.modules:
        for breach in breaches(module.rules, proposal):
            concern = breach.concern._replace(text=f"{breach.concern.text} (constitution: {module.name})")
            yield Fault(concern, breach.rule.effect == "veto", breach.rule.alternative)


def _plain_rules(proposal: Proposal, policy: Policy) -> Iterator[Fault]:
    named = [
        *((rule, f'the pinned rule "{rule}"') for rule in proposal.context.pins),
        *((rule, f'the hive\'s rule "{rule}"') for rule in policy.hive.pins),
        *(
            (rule, f'the constitution\'s {m.name} rule "{rule}"')
            for m in policy.constitution.modules
            for rule in m.never
        ),
        *((rule, f"value {n} in {SUBSTRATE}") for n, rule in enumerate(policy.values, 1)),
    ]
    for rule, name in named:
        for ban in read_bans(rule):
            for path in _broken_at(ban, proposal):
                text = f"The change to {path} breaks {name}." if path else f"It breaks {name}."
                yield Fault(Concern("pin", text, path, name), ban.firm)


def _broken_at(ban: Ban, proposal: Proposal) -> list[str]:
    """The paths at which the ban is broken; for a command, one empty path."""
    if proposal.turn:
        from mobius.council.review.scope import banned_changes

        return banned_changes(ban, proposal.turn.files)
    if proposal.kind == "edit":
        scratch = ban.only and proposal.text.startswith("/")
        deed = proposal.risky[0][0] if proposal.risky else "edit"
        covered = ban.covers(proposal.text, deed == "rm", creates=deed == "create")
        return [proposal.text] if covered and not scratch else []
    return [""] if ban.commands and any(map(ban.forbids, proposal.commands)) else []
