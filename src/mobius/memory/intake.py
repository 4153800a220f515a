"""Phase 1: normalise a question and tag it. Pure."""

import hashlib
import re
import unicodedata
from typing import get_args

from mobius.errors import UsageError
from mobius.memory.records import Query, Risk
from mobius.secrets import holds_secret, redact
from mobius.text import one_line, same_words, storable

MAX_QUESTION = 4000
MAX_CONTEXT = 20_000
QUORUM, WIDE_QUORUM = 3, 5

_DOMAINS = {
    "health": r"dos(?:e|es|age)|medic\w+|drugs?|symptoms?|diseases?|patients?|pregnan\w+|vaccines?",
    "finance": r"tax(?:es)?|invest(?:ing|ments?|ors?)|loans?|mortgages?|interest rates?|payments?|wages?",
    "policy": r"(?:il)?legal|laws?|regulations?|elections?|visas?|statutes?",
    "education": r"students?|exams?|curriculum|pupils?",
    "safety": r"hazard\w*|toxic\w*|flammable|explosives?|weapons?|emergency",
}
_SENSITIVE = ("health", "finance", "policy", "safety")


def intake(
    question: str, context: str = "", risk: str = "low", domain: str | None = None, jurisdiction: str | None = None
) -> Query:
    for what, text, limit in (("question", question, MAX_QUESTION), ("context", context, MAX_CONTEXT)):
        if len(text) > limit:
            raise UsageError(f"The {what} is over {limit:,} characters.", "Put long text in a file, and use --source.")
    question, context = _tidy(question), _tidy(context)
    if not same_words(question):
        raise UsageError("The question is empty.", 'Ask one, as in: mobius ask "Which port does the server use?"')
    if (level := risk.strip().lower()) not in get_args(Risk):
        raise UsageError(f"{one_line(risk, 40)!r} is not a risk.", f"The risks are: {', '.join(get_args(Risk))}.")
    domain = (_label(domain, "domain") or _domain_of(question)).lower()
    secret = holds_secret(f"{question}\n{context}")
    return Query.model_validate(
        {
            "query": redact(question),
            "context": redact(context),
            "jurisdiction": _label(jurisdiction, "jurisdiction").upper() or None,
            "domain": domain,
            "risk": level,
            "sensitivity": "secret" if secret else "sensitive" if domain in _SENSITIVE else "ordinary",
            "constitutional_scope": ("transparency", "privacy", *(("non_harm",) if domain in _SENSITIVE else ())),
            "sentinels_needed": WIDE_QUORUM if level in ("high", "irreversible") else QUORUM,
        }
    )


def key(query: Query) -> str:
    """Equal only for the same question, in the same context and jurisdiction."""
    parts = (same_words(query.query), same_words(query.context), query.jurisdiction or "")
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:32]


def _tidy(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", storable(text)).split())


def _label(text: str | None, what: str) -> str:
    if not re.fullmatch(r"[\w ./-]{0,40}", label := _tidy(text or "")):
        raise UsageError(f"{one_line(label, 50)!r} can't be a {what}.", "Use up to 40 letters, digits or dashes.")
    return label


def _domain_of(question: str) -> str:
    return next((name for name, cues in _DOMAINS.items() if re.search(rf"(?i)\b(?:{cues})\b", question)), "general")
