"""Read claims, each with its evidence, from JSON lines."""

import json
from typing import BinaryIO

from mobius.errors import UsageError
from mobius.evidence.support import Claim
from mobius.text import storable

MAX_BYTES = 100 * 2**20
MAX_CHARS = 50_000
"""Of one claim with its question and evidence."""

_FIX = (
    'Write one object to a line, in UTF-8: {"claim": "…", "evidence": "…"}, with a "question" if the claim answers one.'
)


def read_claims(file: BinaryIO, name: str) -> list[Claim]:
    """The whole file is checked before any model is paid for a line of it."""
    if len(data := file.read(MAX_BYTES + 1)) > MAX_BYTES:
        raise UsageError(f"{name} is over {MAX_BYTES // 2**20} MB.", "Split it.")
    claims = []
    for number, line in enumerate(data.splitlines(), 1):
        try:
            if text := line.decode("utf-8-sig").strip():
                claims.append(_claim(json.loads(text)))
        except (UnicodeDecodeError, json.JSONDecodeError, RecursionError):
            raise UsageError(f"Line {number} of {name} is not a JSON object in UTF-8.", _FIX) from None
        except ValueError as error:
            raise UsageError(f"Line {number} of {name} {error}.", _FIX) from None
    return claims


def _claim(row: object) -> Claim:
    if not isinstance(row, dict):
        raise ValueError("is not a JSON object")
    fields = {key.strip().lower(): value for key, value in row.items()}
    if len(fields) < len(row):
        raise ValueError("spells one key in two ways")
    evidence = fields.get("evidence")
    passages = tuple(_text(each, "evidence") for each in (evidence if isinstance(evidence, list) else [evidence]))
    question = fields.get("question")
    claim = Claim(
        _text(fields.get("claim"), "claim"), passages, "" if question is None else _text(question, "question")
    )
    if len(claim.text) + len(claim.question) + len(claim.quoted) > MAX_CHARS:
        raise ValueError(f"is over {MAX_CHARS:,} characters")
    return claim


def _text(value: object, field: str) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise ValueError(f"has no text for `{field}`")
    return storable(str(value)).strip()
