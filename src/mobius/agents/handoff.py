"""Read a hand-off from an agent's last words."""

import json
from typing import Any

from mobius.agents.base import AgentFailed, Citation, Handoff, Lesson
from mobius.agents.replies import last_object
from mobius.agents.schemas import TEXT, list_of, strict_object
from mobius.records import Status, Usage
from mobius.text import clip, storable

MAX_TEXT = 100_000
"""Characters of a report or a directive."""
MAX_ITEM = 4_000
MAX_ITEMS = 100

_STATUSES: dict[str, Status] = {"done": "done", "blocked": "blocked"}
_NOTHING = {"", "none", "n/a", "null"}

HANDOFF_SCHEMA = strict_object(
    report=TEXT,
    status={"type": "string", "enum": ["continue", "done", "blocked"]},
    directive=TEXT,
    decisions=list_of(TEXT),
    findings=list_of(TEXT),
    resolved=list_of(TEXT),
    learned=list_of(
        strict_object(question=TEXT, answer=TEXT, citations=list_of(strict_object(source=TEXT, quote=TEXT)))
    ),
)


def parse_handoff(text: str) -> Handoff:
    """The last JSON object, bare or fenced. Anything else is both report and directive, with status `continue`."""
    found = last_object(text)
    if found and _lowered(found.data).keys() & Handoff.model_fields.keys():
        return _handoff(_lowered(found.data), found.preamble)
    plain = _text(text, MAX_TEXT)
    return Handoff(report=plain, directive=plain)


def required_handoff(text: str, name: str, usage: Usage) -> Handoff:
    if not text.strip():
        raise AgentFailed(
            "crash", f"{name} ended its turn without a word.", "An agent must print a hand-off.", usage=usage
        )
    return parse_handoff(text)


def _handoff(data: dict[str, Any], preamble: str) -> Handoff:
    status = _STATUSES.get(_text(data.get("status")).lower(), "continue")
    # On a read-only ticket, `done` with no report accepts the standing one, which a remark must not replace.
    report = _text(data.get("report", "" if status == "done" else preamble), MAX_TEXT)
    directive = _text(data.get("directive"), MAX_TEXT)
    return Handoff(
        status=status,
        report=report,
        directive=directive or (report if status == "continue" else ""),
        decisions=_texts(data.get("decisions")),
        findings=_texts(data.get("findings")),
        resolved=_texts(data.get("resolved")),
        learned=tuple(filter(None, map(_lesson, _objects(data.get("learned"))))),
    )


def _lesson(data: dict[str, Any]) -> Lesson | None:
    question, answer = _text(data.get("question")), _text(data.get("answer"))
    citations = tuple(
        Citation(source=_text(cited.get("source")), quote=_text(cited.get("quote")))
        for cited in _objects(data.get("citations"))
    )
    return Lesson(question=question, answer=answer, citations=citations) if question and answer else None


def _lowered(data: dict[str, Any]) -> dict[str, Any]:
    return {key.strip().lower(): value for key, value in data.items()}


def _items(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def _objects(value: object) -> list[dict[str, Any]]:
    return [_lowered(item) for item in _items(value)[:MAX_ITEMS] if isinstance(item, dict)]


def _texts(value: object) -> tuple[str, ...]:
    texts = [text for text in map(_text, _items(value)) if text.lower().rstrip(".") not in _NOTHING]
    if len(texts) > MAX_ITEMS:
        texts[MAX_ITEMS - 1 :] = [clip("\n".join(texts[MAX_ITEMS - 1 :]), MAX_ITEM)]
    return tuple(texts)


def _text(value: object, limit: int = MAX_ITEM) -> str:
    if value is None:
        return ""
    if isinstance(value, list) and all(isinstance(line, str) for line in value):
        value = "\n".join(value)
    try:
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    except RecursionError:
        text = "[nested too deeply to show]"
    return storable(clip(text.removeprefix("\ufeff").strip(), limit))
