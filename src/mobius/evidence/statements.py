"""A question and its answer as one statement, which is the only thing that an entailment model can judge. Pure."""

import re

from mobius.evidence.support import terms

_ASKS = re.compile(r"(?i)\b(?:how (?:many|much|long|old|far|often|big|large)|wh(?:at|ich|ose|om|o|en|ere|y)|how)\b")
_DO = re.compile(r"(?i)\b(?:did|does|do)\b")
_LINKS = {"when": "in", "where": "in", "why": "because of", "how": "by"}


def statements(question: str, answer: str) -> tuple[str, ...]:
    """A model is misled by each form in its own way, and seldom by both."""
    return tuple(dict.fromkeys((statement(question, answer), f"{question} {answer}".strip())))


def statement(question: str, answer: str) -> str:
    """The answer takes the place of the question word. The grammar is rough, which such models forgive."""
    if not question:
        return answer
    asked, said = question.strip().rstrip("?").strip(), answer.strip().rstrip(".")
    if len(terms(asked) & terms(said)) * 2 > len(terms(asked)) > 0:  # a whole sentence that restates the question
        return answer
    found = list(_ASKS.finditer(asked))
    if not found:
        return f"{question} {answer}"
    opens = len(asked[: found[0].start()].split()) <= 1
    word = found[0] if opens else found[-1]
    before, after, link = asked[: word.start()], asked[word.end() :], _LINKS.get(word[0].lower())
    filler = f"{link} {said}" if link else said
    if opens and (do := _DO.search(after)) and len(after[: do.start()].split()) <= 3:
        return " ".join(f"{after[do.end() :]} {before.lower()} {filler} {after[: do.start()]}".split()) + "."
    if opens and link:
        return " ".join(f"{after} {filler}".split()[1:]) + "."
    return f"{before}{filler}{after}."
