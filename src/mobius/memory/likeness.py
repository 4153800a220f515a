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
_IDLE_WORDS = "a an the do does is are on what which that please tell me exactly currently"
_IDLE = frozenset(_IDLE_WORDS.split())
_TOKEN = re.compile(r"'\S+'|\"\S+\"|`\S+`|'s\b|\w+(?:\.\w+)*|[^\w\s,]")
_CONTRACTION = re.compile(r"\b(what|who|where|when|how|it)'s\b")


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

    It must have the same words in the same order, but for a few idle ones and for "the port of X" as "X's port".
    """
    ours, theirs = _telling_words(one), _telling_words(other)
    if not 0 < len(ours) == len(theirs) <= _LONGEST_REWORDING:
        return False
    return ours == theirs or ours in _possessives(theirs) or theirs in _possessives(ours)


def _telling_words(question: str) -> list[str]:
    *tokens, last = _TOKEN.findall(_CONTRACTION.sub(r"\1 is", same_words(question).replace("’", "'"))) or [""]
    # In last place an idle word tells after all, as in "plan A" and "what does it do", unless it ends "listen on".
    return [token for token in tokens if token not in _IDLE] + [last] * (last not in ("on", "please"))


def _possessives(tokens: list[str]) -> list[list[str]]:
    return [
        [*tokens[:start], *tokens[of + 1 : end], "'s", *tokens[start:of], *tokens[end:]]
        for of in range(len(tokens))
        if tokens[of] == "of"
        for start in range(of)
        for end in range(of + 2, len(tokens) + 1)
    ]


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
