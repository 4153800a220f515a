"""An answer or an entry in words, and the keystroke that approves one."""

import os
import sys
import termios
import textwrap
import tty
from collections.abc import Iterable, Iterator, Mapping

from mobius.cli.output import progress
from mobius.memory.admission import figure
from mobius.memory.records import Entry, Factors, Related, Result, Shown, Vote
from mobius.text import one_line, same_words


def describe_result(result: Result) -> str:
    head = " · ".join(filter(None, (result.status.replace("_", " "), result.echo_id)))
    parts = [
        [_quoted(result.answer, "")] if result.answer else [],
        _citations(result.citations),
        _votes(result.votes),
        _others(result),
        _factors(result.gi_score, result.factors),
        [f"{head}: {one_line(result.reason, 2000)}"],
    ]
    return _paragraphs(parts)


def describe_entry(entry: Entry) -> str:
    tags = [entry.echo_id, entry.timestamp[:10], entry.domain, entry.jurisdiction, "core knowledge" * entry.core]
    approval = f"Approved by {entry.approved_by}: {one_line(' '.join(entry.review_reasons), 2000)}"
    parts = [
        [entry.query, *([f"In the context: {entry.context}"] if entry.context else []), _quoted(entry.answer, "")],
        _citations(map(Shown.of, entry.citations)),
        _votes(entry.consensus),
        _factors(entry.gi_score, entry.factors),
        [" · ".join(filter(None, tags)), *([approval] if entry.approved_by else [])],
    ]
    return _paragraphs(parts)


def describe_related(related: Related) -> str:
    setting = "".join(f" [{one_line(part, 40)}]" for part in (related.context, related.jurisdiction) if part)
    return f"  {related.echo_id}  {one_line(related.query, 200)}{setting} → {one_line(related.answer, 200)}"


def keystroke(question: str) -> str:
    """One key, with no Enter. What was typed while the models were working is thrown away first."""
    terminal = sys.stdin.fileno()
    settings = termios.tcgetattr(terminal)
    try:
        tty.setcbreak(terminal, termios.TCSAFLUSH)
        progress(question)
        return os.read(terminal, 1).decode(errors="replace").lower()
    finally:
        termios.tcsetattr(terminal, termios.TCSAFLUSH, settings)


def _paragraphs(parts: Iterable[Iterable[str]]) -> str:
    return "\n\n".join(filter(None, map("\n".join, parts)))


def _quoted(text: str, margin: str) -> str:
    """Every line is marked, so that a model's text can't pass for a line of ours."""
    return textwrap.indent(text, f"{margin}│ ", lambda _: True)


def _citations(citations: Iterable[Shown]) -> Iterator[str]:
    for shown in citations:
        yield f"  {one_line(shown.place, 400)}" + ("  (not confirmed)" if shown.problem else "")
        yield _quoted(shown.quote, "  ")


def _votes(votes: Mapping[str, Vote]) -> Iterator[str]:
    width = max(map(len, votes), default=0)
    for name, vote in votes.items():
        sureness = "" if vote.confidence is None else f" ({vote.confidence:.2f})"
        did = "wrote it" if vote.author else f"{vote.vote}s"
        yield f"  {name:<{width}}  {did}{sureness}  {one_line(vote.reason, 300)}".rstrip()


def _others(result: Result) -> Iterator[str]:
    for said in result.engines:
        if said.failure:
            yield f"  {one_line(said.failure, 300)}"
        elif same_words(said.answer or "") != same_words(result.answer or ""):
            yield f"  {said.engine} answered: {one_line(said.answer or 'the sources do not say', 300)}"


def _factors(score: float | None, factors: Factors | None) -> Iterator[str]:
    if factors and score is not None:
        yield f"  GI {figure(score)}"
        yield from (f"    {value:.2f}  {name.replace('_', ' ')}" for name, value in factors)
