"""Whether two answers say the same, and whether two questions might. Pure, and wrong only towards "no"."""

import re
from difflib import SequenceMatcher
from itertools import combinations
from typing import Literal

from mobius.evidence.numbers import quantities
from mobius.evidence.support import says_no, terms
from mobius.store.words import words
from mobius.text import same_words

Relation = Literal["agrees", "differs", "contradicts"]

_SHORT = 2
_LONGEST_REWORDING = 40
_IDLE_WORDS = "a an the do does is are of on s what which that please tell me exactly currently use uses used"
_IDLE = frozenset(_IDLE_WORDS.split())
_TOKEN = re.compile(r"\w+(?:\.\w+)*|[^\w\s,'’\"`]")


def relation(question: str, one: str, other: str) -> Relation:
    """`differs` is for answers that could both be true."""
    if same_words(one) == same_words(other):
        return "agrees"
    asked = terms(question)
    ours, theirs = terms(one) - asked, terms(other) - asked
    if says_no(one) != says_no(other) or _figures_clash(question, one, other):
        return "contradicts"
    if ours <= theirs or theirs <= ours:
        # With the same words, only their order can differ: "A calls B" and "B calls A".
        return "contradicts" if ours == theirs and _swapped(words(one), words(other)) else "agrees"
    if max(len(ours), len(theirs)) <= _SHORT or _one_word_changed(one, other):
        return "contradicts"
    return "agrees" if len(ours & theirs) * 2 >= min(len(ours), len(theirs)) else "differs"


def may_be_reworded(one: str, other: str) -> bool:
    """Only a question that passes is put to sentinels, since models miss a swap or an antonym as embeddings do.

    It must use the same words, but for a few idle ones and plurals, and have none of them trade places.
    """
    ours, theirs = _tokens(one), _tokens(other)
    kept, also_kept = ([token for token in tokens if token not in _IDLE] for tokens in (ours, theirs))
    if not kept or len(ours) > _LONGEST_REWORDING or sorted(kept) != sorted(also_kept):
        return False
    # "The port of the server" is "the server's port", but no other change of order is safe.
    return kept == also_kept or (("of" in ours) != ("of" in theirs) and not _swapped(ours, theirs))


def _tokens(question: str) -> list[str]:
    tokens = _TOKEN.findall(same_words(question))
    # A last single letter is a name, as in "plan A".
    if tokens and tokens[-1] in ("a", "s"):
        tokens[-1] = tokens[-1].upper()
    return [token if token in _IDLE or len(token) < 6 else token.removesuffix("s") for token in tokens]


def _swapped(one: list[str], other: list[str]) -> bool:
    """Whether two words have changed sides around a third."""
    shared = [word for word in one[:_LONGEST_REWORDING] if one.count(word) == other.count(word) == 1]
    return any(a > b > c for a, b, c in combinations(map(other.index, shared), 3))


def _figures_clash(question: str, one: str, other: str) -> bool:
    asked = {number.value for number in quantities(question)}
    ours, theirs = ({n.value for n in quantities(text) if n.exact} - asked for text in (one, other))
    return bool(ours - theirs and theirs - ours)


def _one_word_changed(one: str, other: str) -> bool:
    edits = [edit for edit in SequenceMatcher(a=words(one), b=words(other)).get_opcodes() if edit[0] != "equal"]
    return (
        len(edits) == 1 and edits[0][0] == "replace" and max(edits[0][2] - edits[0][1], edits[0][4] - edits[0][3]) < 3
    )
