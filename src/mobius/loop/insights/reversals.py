"""Whether one decision reverses another, judged from the English wording of the two."""

import re

from mobius.store.words import words

_REJECTS = re.compile(
    r"(?i)(?:\b(?:instead of|rather than|in place of|no longer|not|never|no|stop|avoid|drop|abandon|remove|revert|undo"
    r"|reverse|replace|(?:switch|move|migrate|go back)\w*(?: back| away)?(?: to \S+)? from)|n['’]t)\b"
    r"(.+?)(?=[,;:]|\.(?:\s|$)|\s(?:with|to|for|by|and|but|because|since|in)\s|$)"
)
_SWAPS = re.compile(r"(?i)\b(?:instead|rather than|in place of|replace|switch|migrate|go back|drop|abandon|revert)\b")
_CITES = re.compile(
    r"(?i)\b(?:revers|revert|replac|supersed|overrid|undo|withdraw)\w*(?: decision| post)? #(\d{1,9})\b"
)
_EMPTY = frozenset(words("use keep go decide decision choose switch back now all longer not no never always"))
_READ = 1000


def cited(decision: str) -> list[int]:
    """The posts that it says it reverses, as in "Reverses #12"."""
    return [int(seq) for seq in _CITES.findall(decision[:_READ])]


def reverses(later: str, earlier: str) -> bool:
    """One turns down, by name, what the other chose."""
    chosen, rejected = _sides(later)
    once_chosen, once_rejected = _sides(earlier)
    # "No retries in the parser" doesn't reverse "Add retries to the uploader": they must share more, or swap.
    same_matter = not chosen or chosen & once_chosen or _SWAPS.search(later)
    if same_matter and any(thing <= once_chosen for thing in rejected):
        return True
    return any(thing <= chosen and (chosen & once_chosen or len(chosen - thing) <= 1) for thing in once_rejected)


def _sides(decision: str) -> tuple[set[str], list[set[str]]]:
    """The terms of what a decision chooses, and of each thing that it turns down."""
    text = decision[:_READ]
    rejected = [terms for found in _REJECTS.findall(text) if (terms := set(words(found)) - _EMPTY)]
    return set(words(_REJECTS.sub(" ", text))) - _EMPTY, rejected
