import pytest
from hypothesis import given
from hypothesis import strategies as st

from mobius.council.consensus import rule
from mobius.council.votes import Vote
from mobius.shell.verdict import RISKS

WEIGHTS = {"AUREA": 0.25, "ATLAS": 0.2, "JADE": 0.2, "ECHO": 0.15, "HERMES": 0.1, "ZEUS": 0.1}
ALL_CLEAR = dict.fromkeys(WEIGHTS, 1)


def votes(**scores):
    return [Vote(scores.get(name), "Because.", member=name, weight=weight) for name, weight in WEIGHTS.items()]


def test_the_worked_example():
    cast = votes(AUREA=0.92, ATLAS=0.88, JADE=0.83, ECHO=0.75, HERMES=0.70, ZEUS=0.80)
    assert rule(cast, "medium").consensus == 0.8345
    assert [rule(cast, risk).approved for risk in RISKS] == [True, True, False, False]


def test_weights_are_renormalised_over_those_who_vote():
    assert rule(votes(AUREA=0.9, HERMES=0.55), "low").consensus == 0.8


@pytest.mark.parametrize(
    ("risk", "dial", "approved", "refused"),
    [
        ("low", 2, "allow", "ask"),
        ("medium", 2, "allow", "ask"),
        ("high", 2, "ask", "ask"),
        ("high", 3, "allow", "ask"),
        ("irreversible", 3, "ask", "ask"),
    ],
)
def test_the_table_of_risks(risk, dial, approved, refused):
    def decision(cast):
        return rule(cast, risk, dial=dial, reflection="Weighed.").decision

    clear = votes(**ALL_CLEAR)
    assert decision(clear) == approved
    assert decision(votes(AUREA=0.5, ATLAS=0.5, JADE=0.5)) == refused
    assert decision([clear[0]._replace(veto=True), *clear[1:]]) == "deny"


@pytest.mark.parametrize(
    ("scores", "risk", "why"),
    [
        (ALL_CLEAR | {"ATLAS": 0}, "medium", "ATLAS objects"),
        (ALL_CLEAR | {"ECHO": 0.69}, "low", "ECHO objects"),
        ({"ATLAS": 1, "JADE": 1}, "low", "AUREA must vote"),
        ({"AUREA": 1, "JADE": 1}, "high", "3 members must vote"),
        (ALL_CLEAR, "irreversible", "recorded reflection"),
        (ALL_CLEAR | {"HERMES": 0.5}, "high", "ZEUS overturns the mean (non_harm)"),
    ],
)
def test_what_a_good_mean_cannot_hide(scores, risk, why):
    ruling = rule(votes(**scores), risk)
    assert not ruling.approved
    assert why in ruling.reason


def test_a_crash_prevents_approval():
    cast = [*votes(**ALL_CLEAR), Vote(None, "KeyError", member="mine", weight=0.1, crashed=True)]
    assert rule(cast, "low").decision == "ask"


def test_zeus_explains_a_low_mean_and_may_overturn_one_that_only_cost_holds_down():
    assert "ZEUS upholds" in rule(votes(AUREA=0.6, ATLAS=0.6), "low").zeus
    ruling = rule(votes(AUREA=0.6, ATLAS=0.6, JADE=0.95, HERMES=0.5), "medium")
    assert (ruling.consensus < 0.7, ruling.approved) == (True, True)
    assert "overturns" in ruling.reason


@given(st.fixed_dictionaries(dict.fromkeys(WEIGHTS, st.none() | st.floats(0, 1))), st.sampled_from(RISKS))
def test_no_approval_over_an_objection_and_never_without_a_reason(scores, risk):
    ruling = rule(votes(**scores), risk, dial=3, reflection="Weighed.")
    assert ruling.reason
    if ruling.approved:
        assert min(score for score in scores.values() if score is not None) >= 0.5
