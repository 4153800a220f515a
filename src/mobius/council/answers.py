"""The council's ruling on an answer that memory might keep."""

from collections.abc import Iterable

from mobius.council.panel import Panel
from mobius.council.proposals import Proposal, Quote
from mobius.council.votes import Ruling


def judge_answer(panel: Panel, question: str, answer: str, quotes: Iterable[Quote], domain: str = "") -> Ruling:
    """`deny`: it fails constitutional compliance. `ask`: a person decides. `allow`: the council has no objection."""
    return panel.decide(Proposal("answer", answer, question=question, quotes=tuple(quotes), domain=domain))
