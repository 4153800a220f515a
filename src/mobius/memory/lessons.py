"""A turn's lessons. The turn stands in for deliberation; the other phases are those of any question."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from pydantic import BaseModel

from mobius.agents.base import Lesson, Model, Question
from mobius.agents.command import Command
from mobius.errors import UsageError
from mobius.memory import consensus, recall
from mobius.memory.consensus import Candidate
from mobius.memory.forms import IDENTIFY_SCHEMA, EngineReply, render
from mobius.memory.inquiry import Inquiry
from mobius.memory.intake import intake, key
from mobius.memory.likeness import relation
from mobius.memory.panel import Heard
from mobius.memory.records import Entry, Query, Result
from mobius.memory.shelf import Shelf
from mobius.memory.storing import subject
from mobius.secrets import redact
from mobius.text import one_line, same_words, storable

MAX_LESSONS = 5
"""Of one turn."""

_ECHO_ID = re.compile(r"ECHO_\d{4}_\d\d_\d\d_\d+")
_DISTINCTIVE = 5
"""An answer of this many words is not repeated by chance."""


class _Anything(BaseModel):
    pass


def learn(inquiry: Inquiry, lessons: Sequence[Lesson], seat: str, author: Model) -> list[Result]:
    too_many = f"Only a turn's first {MAX_LESSONS} lessons are checked."
    learned = [_learn(inquiry, lesson, seat, author) for lesson in lessons[:MAX_LESSONS]]
    return learned + [_unchecked(lesson, too_many) for lesson in lessons[MAX_LESSONS:]]


def _learn(inquiry: Inquiry, lesson: Lesson, seat: str, author: Model) -> Result:
    try:
        query = intake(lesson.question)
    except UsageError as error:
        return _unchecked(lesson, error.cause).but(status="rejected")
    reply = EngineReply.model_validate(lesson.model_dump())
    ranked = consensus.candidates(query, {seat: Heard(reply, seat)}, inquiry.sources, inquiry.home)
    if not ranked:
        return _unchecked(lesson, "It has no answer.").but(status="no_answer")
    if repeat := _repeat(inquiry, query, ranked[0], lesson):
        return repeat
    if not ranked[0].hopeless:
        if not (model := _identify(inquiry, seat, author)):
            return _unchecked(lesson, inquiry.panel.failures[seat].cause)
        ranked = [replace(ranked[0], model=model)]
    return inquiry.settle(query, ranked)


def _repeat(inquiry: Inquiry, query: Query, candidate: Candidate, lesson: Lesson) -> Result | None:
    """What came out of memory, or was already put to the user, costs no vote and makes no entry."""
    answer = candidate.claim.text
    found = recall.hit(inquiry.held(query), lambda entry: relation(query.query, answer, entry.answer) == "agrees")
    if found:
        return recall.as_result(query.query, found)
    if named := _ECHO_ID.search(f"{answer}\n{candidate.claim.quoted}"):  # a briefing's line, copied into a file
        return _unchecked(lesson, f"It repeats {named[0]}.").but(status="rejected")
    with inquiry.store.database.read() as tx:
        rows = Shelf(tx, inquiry.project, inquiry.ticket).like(f"{query.query} {answer}", 30)
    for entry in (row.entry() for row in rows):
        # The same question may be learned afresh, as when its entry has gone stale.
        if key(entry) != key(query) and _echoes(candidate, entry):
            return _unchecked(lesson, f"It repeats {entry.echo_id}.").but(status="rejected")
    asked = partial(inquiry.store.inbox.find, kind="knowledge", project=inquiry.project, subject=subject(query, answer))
    for request in asked("rejected"):
        return _unchecked(lesson, f"The user rejected it, as request {request.id}.").but(status="rejected")
    for request in asked(ticket=inquiry.ticket):
        return _unchecked(lesson, "It waits in the inbox already.").but(status="review", request=request.id)
    return None


def _echoes(candidate: Candidate, entry: Entry) -> bool:
    said, stored = same_words(candidate.claim.text), same_words(entry.answer)
    if len(stored.split()) >= _DISTINCTIVE:
        return stored in said
    quotes = {same_words(cited.quote) for cited in entry.citations}
    return said == stored and any(same_words(quote) in quotes for quote in candidate.claim.evidence)


def _identify(inquiry: Inquiry, seat: str, author: Model) -> str | None:
    """Another seat may run the author's own model, and only an answer says which model that is."""
    panel = inquiry.panel
    if isinstance(author, Command):
        return f"cmd:{seat}"
    if seat not in panel.ids:
        panel.ask([seat], Question(role="engine", prompt=render("identify"), schema=IDENTIFY_SCHEMA), _Anything)
    return panel.ids.get(seat)


def _unchecked(lesson: Lesson, reason: str) -> Result:
    question, answer = (one_line(redact(storable(text)), 2000) for text in (lesson.question, lesson.answer))
    return Result(status="unverified", question=question, answer=answer, reason=reason)
