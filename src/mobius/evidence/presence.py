"""Whether a cited passage is still in a tree: moved or re-indented is, edited is not."""

import re
from contextlib import suppress
from difflib import SequenceMatcher
from pathlib import Path, PurePath

from mobius.evidence import sentences
from mobius.evidence.documents import Document, Unreadable, format_of, parse
from mobius.evidence.files import list_files, read_file
from mobius.evidence.sources import MAX_LISTED_BYTES
from mobius.evidence.support import is_qualified

EDITED = 0.8
"""A sentence at least this like a missing passage is taken for its edited self."""


def count(document: Document, passage: str) -> int:
    """How often the passage stands there as whole sentences or lines. Only white space may differ."""
    pattern = r"\s+".join(map(re.escape, passage.split()))
    return sum(_stands_alone(document, *found.span()) for found in re.finditer(pattern, document.text))


def count_elsewhere(root: Path, name: str, passage: str) -> int:
    """The same, over the project's other files of the same kind."""
    if PurePath(name).is_absolute():
        return 0
    # Extracted text is not in the file's bytes, so there is no quick way to rule a PDF or a page out.
    needles = [] if format_of(name) in ("pdf", "html") else sorted(passage.encode().split(), key=len)[-3:]
    kind, total = _kind(name), 0
    for other in list_files(root, untracked=True):
        if other != name and _kind(other) == kind:
            with suppress(Unreadable):
                data = read_file(root / other, other, MAX_LISTED_BYTES)
                total += count(parse(other, data), passage) if all(needle in data for needle in needles) else 0
    return total


def was_edited(document: Document, passage: str) -> bool:
    """Whether the file holds a near copy. If so, finding the old text in another file proves no move."""
    pieces = str.splitlines if document.format == "code" else sentences.split
    present = {" ".join(piece.split()) for piece in pieces(document.text)}
    for missing in {" ".join(piece.split()) for piece in pieces(passage)} - present - {""}:
        matcher = SequenceMatcher(b=missing, autojunk=False)
        for candidate in present:
            matcher.set_seq1(candidate)
            ratios = (matcher.real_quick_ratio, matcher.quick_ratio, matcher.ratio)
            if missing.lower() in candidate.lower() or all(ratio() >= EDITED for ratio in ratios):
                return True
    return False


def _kind(name: str) -> str:
    return format_of(name).replace("code", PurePath(name).suffix)


def _stands_alone(document: Document, start: int, end: int) -> bool:
    text = document.text
    first, last = sentences.widen(document, start, end)
    before, after = text[first:start], text[end:last]
    # A passage that was moved next to a title or a comment with no full stop runs into it, and is still the same.
    apart = (not before or "\n" in before[len(before.rstrip()) :]) and (not after or re.match(r"[ \t]*\n", after))
    carried_on = bool(re.match(r"\s*[a-z]", after) or (before and text[start].islower() and document.format != "code"))
    return bool(apart) and not carried_on and not is_qualified(f"{before} {after}")
