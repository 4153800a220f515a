import pytest

from mobius.memory import admission
from mobius.memory.intake import intake
from mobius.memory.records import Factors, Vote

QUERY = intake("Why?")


def factors(level=1.0, **changes):
    """With the four graded factors set alike so that GI is `level`."""
    graded = dict.fromkeys(("source_validity", "model_agreement", "coherence", "bias_divergence"), level ** (1 / 0.6))
    return Factors(**{**graded, "constitutional_compliance": 1, "citation_confirmability": 1, **changes})


def votes(*models, dissent=()):
    return {f"s{n}": Vote(vote="reject" if n in dissent else "approve", model=m) for n, m in enumerate(models)}


def status(given=None, cast=None, passages=2, concerns=(), query=QUERY):
    return admission.decide(query, given or factors(), cast or votes(*"abc"), passages, concerns).status


def test_gi_is_a_weighted_geometric_mean():
    assert sum(admission.WEIGHTS.values()) == pytest.approx(1)
    assert admission.gi(factors(coherence=0.5, model_agreement=0.25)) == 0.757858  # 2 ** -0.4


@pytest.mark.parametrize(
    ("level", "expected"),
    [(0.849999, "rejected"), (0.85, "review"), (0.929999, "review"), (0.93, "verified"), (1, "verified")],
)
def test_each_band(level, expected):
    assert admission.gi(factors(level)) == level
    assert status(factors(level)) == expected


@pytest.mark.parametrize("name", ["constitutional_compliance", "citation_confirmability"])
def test_a_zero_rejects_whatever_else_holds(name):
    assert status(factors(**{name: 0})) == status(factors(**{name: 0}), votes("a")) == "rejected"


def test_quorum():
    assert [status(cast=votes(*models)) for models in ("a", "aaa", "ab", "aab", "abc")] == [
        *("unverified", "unverified", "review", "review", "verified")
    ]


@pytest.mark.parametrize(("risk", "needed"), [("low", 3), ("Medium", 3), ("high", 5), ("irreversible", 5)])
def test_risk_sets_the_quorum(risk, needed):
    query = intake("Why?", risk=risk)
    assert status(cast=votes(*"abcde"[: needed - 1]), query=query) == "review"
    assert status(cast=votes(*"abcde"[:needed]), query=query) == "verified"


def test_a_person_decides_even_at_a_high_gi():
    assert status(passages=1) == "review"
    assert status(cast=votes(*"abcde", dissent=[4])) == "review"
    assert status(concerns=["It conflicts."]) == "review"
    assert (status(factors(model_agreement=0.79)), status(factors(model_agreement=0.8))) == ("review", "verified")


def test_hesitant_approvals_lower_bias_divergence_to_where_a_person_decides():
    author = Vote(vote="approve", model="a", author=True, confidence=0.1)
    hesitant, sure = ([author, *[Vote(vote="approve", model="b", confidence=level)] * 2] for level in (0.3, 1))
    assert admission.bias_divergence(hesitant) < admission.WEAK_FACTOR
    assert admission.bias_divergence(sure) == 1


def test_intake_tags_a_question():
    query = intake(" What is the  adult dose? ", jurisdiction="uk")
    assert (query.query, query.domain, query.jurisdiction) == ("What is the adult dose?", "health", "UK")
    assert (query.sensitivity, "non_harm" in query.constitutional_scope) == ("sensitive", True)
