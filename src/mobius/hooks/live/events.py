"""What a hook tells the keeper, and how much can be said to each client."""

from typing import Any, Literal, NamedTuple

from mobius.records import Record

Channel = Literal["context", "block", "wake"]
"""Text added to a prompt or a session's start, the reason for refusing to stop, or what wakes an idle session."""


class Event(Record):
    kind: Literal["start", "prompt", "tool", "stop", "failure", "end", "wake"]
    name: str
    client: str
    session: str
    cwd: str
    questions: tuple[dict[str, Any], ...] = ()
    subagent: bool = False
    text: str = ""
    skipped: int = 0
    """Characters that came before `text`."""
    cause: str = ""
    continued: bool = False
    """The model went on because a hook told it to."""
    transcript: str = ""


class Limits(NamedTuple):
    """Sizes are bytes of UTF-8, and stay under those at which the client cuts."""

    context: int
    block: int
    wake: int = 0
    blocks_in_a_row: int | None = None
    """Without a tool call. The client drops any more."""


LIMITS = {
    "claude": Limits(context=9_500, block=40_000, wake=40_000, blocks_in_a_row=7),
    "codex": Limits(context=60_000, block=9_000),  # its hook entries lift the usual limit on context
    "gemini": Limits(context=60_000, block=60_000),
}
