from hypothesis import given
from hypothesis import strategies as st

from mobius.forge.search.excerpts import excerpt

LINES = [f"line {number} of nothing much\n" for number in range(2000)]


@given(
    st.lists(st.sampled_from(["a", " ", "\n", "error ", "needle", "x" * 300, "a line\n" * 40])), st.integers(1, 1500)
)
def test_never_passes_its_limit(parts, limit):
    text = "".join(parts)
    cut = excerpt(text, limit, ["needl"])
    assert len(cut) <= limit
    assert cut == text or "…" in cut


def test_keeps_the_match_the_fault_and_both_ends():
    text = "".join([*LINES[:700], "We retry twice.\n", *LINES[700:1400], "KeyError: 'id'\n", *LINES[1400:]])
    cut = excerpt(text, 1500, ["retri"])
    assert all(part in cut for part in ("line 0 ", "We retry twice.", "KeyError: 'id'", "line 1999 ", "left out"))
