"""A post as a briefing shows it: a label that Mobius writes, then the text."""

import re

from mobius.forge import events as e
from mobius.forge.posts import Post
from mobius.loop.briefing.page import Entry
from mobius.text import plural, printable

_OUTCOMES = {"passed": "passed", "failed": "FAILED", "timeout": "TIMED OUT", "cut": "was cut short"}


def entry(post: Post, remark: str = "", *, by_person: bool = False) -> Entry:
    users = by_person or post.kind in ("goal", "pin") or (post.kind == "note" and post.author == e.USER)
    what = f"{post.kind}, the user's words" if users else _what(post)
    label = f"[#{post.seq} {what}{'; ' if remark else ''}{remark}]"
    return Entry(label, printable(post.body), post.seq, quoted=not users)


def _what(post: Post) -> str:
    author = _name(post.author)
    if post.kind == "imported":
        return f"imported, {author}, {post.created_at[:10]}"
    match event := post.event:
        case e.Turn():
            return f"report by {author}, cycle {event.cycle}, status {event.status}"
        case e.Finding():
            return f"finding {_name(event.finding)}, raised by {author} in cycle {event.cycle}"
        case e.Check():
            code = f", exit code {event.exit_code}" if event.exit_code else ""
            return f"check {_OUTCOMES[event.outcome]}{code}, cycle {event.cycle}"
        case e.Commit():
            return f"diff of cycle {event.cycle}, {plural(event.files, 'file')}, +{event.added} -{event.removed}"
        case e.Failure():
            return f"attempt by {_name(event.seat)} at cycle {event.cycle} ended early: {event.cause}"
        case e.Gate():
            return f"{event.tool} by {author}, refused in cycle {event.cycle}"
        case e.Directive() | e.Decision():
            return f"{post.kind} by {author}, cycle {event.cycle}"
    return f"{post.kind} by {author}"


def _name(name: str) -> str:
    """Names come from outside, and a label is ours."""
    return re.sub(r"[^\w.@:/-]+", "_", name[:40])
