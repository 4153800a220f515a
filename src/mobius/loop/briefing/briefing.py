"""The briefing: all that an agent needs to take a turn, whatever the length of the thread."""

from collections.abc import Sequence

from mobius.forge.events import USER
from mobius.forge.forge import Forge
from mobius.forge.posts import Post
from mobius.loop.briefing.page import Entry, Page, Section
from mobius.records import Record
from mobius.text import CHARS_PER_TOKEN, clip, count_tokens

DEFAULT = 8000
"""Tokens."""


class Briefing(Record):
    text: str
    tokens: int
    shown: tuple[int, ...]
    excerpted: tuple[int, ...]


def brief(forge: Forge, ticket: str, *, budget: int = DEFAULT, after: int = 0, memory: Sequence[str] = ()) -> Briefing:
    with forge.read(ticket) as thread:
        state, page = thread.state, Page(budget * CHARS_PER_TOKEN, clip)

        def new(*seqs: int | None) -> list[Entry]:
            return [_entry(thread.post(seq)) for seq in seqs if seq and seq > after]

        def recent(*kinds: str) -> list[Entry]:
            return [_entry(post) for post in thread.latest(20, kinds=kinds) if post.seq > after]

        findings = [thread.post(found.seq) for found in state.findings.values()]
        essentials = [
            Section("Goal", new(state.goal)),
            Section("The user's pinned rules", recent("pin")),
            Section("Directive", [_entry(thread.post(state.directive))] if state.directive else []),
            Section("Open findings", [_entry(post, id) for id, post in zip(state.findings, findings, strict=True)]),
        ]
        page.share(essentials, 0.75)
        page.fill(Section("Last check", new(state.check and state.check.seq)), 0.25)
        page.fill(Section("Last change", new(state.last_change)), 0.4)
        page.fill(Section("Verified memory", [Entry("", text) for text in memory]), 0.3)
        page.fill(Section("Recent posts", recent("note", "turn", "decision", "failure"), True), 1)
    return Briefing(
        text=page.text, tokens=count_tokens(page.text), shown=tuple(page.shown), excerpted=tuple(page.excerpted)
    )


def _entry(post: Post, detail: str = "") -> Entry:
    return Entry(f"[#{post.seq} {post.kind} {detail} by {post.author}]", post.body, post.seq, post.author != USER)
