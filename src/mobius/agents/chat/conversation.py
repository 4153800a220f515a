"""One turn's, or one question's, exchanges with a model, kept within its budgets."""

import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from importlib.resources import files
from string import Template
from typing import Any

from mobius.agents.base import AgentFailed
from mobius.agents.failures import interrupted, timed_out
from mobius.agents.usage import total
from mobius.records import Usage
from mobius.text import count_tokens


@dataclass(frozen=True, kw_only=True)
class Request:
    messages: tuple[str, ...]
    """The user's and the model's by turns, starting and ending with the user's."""
    schema: Mapping[str, Any] | None
    max_tokens: int | None
    vary: bool
    """Sample, where the likeliest answer has already been tried."""
    checkpoint: Callable[[], None]
    """Call it often: it raises once the time is up or the turn is cancelled."""


@dataclass(frozen=True)
class Completion:
    text: str
    model: str
    usage: Usage
    cut_off: bool = False


@dataclass
class Conversation:
    name: str
    complete: Callable[[Request], Completion]
    timeout: float | None
    max_cost: float | None = None
    max_tokens: int | None = None
    cancelled: threading.Event = field(default_factory=threading.Event)
    usage: Usage = field(default_factory=Usage)
    _messages: tuple[str, ...] = ()
    _start: float = field(default_factory=time.monotonic)

    def say(
        self, text: str, schema: Mapping[str, Any] | None = None, *, limit: int | None = None, vary: bool = False
    ) -> Completion:
        """`limit` caps the answer's tokens."""
        messages = (*self._messages, text)
        try:
            self._checkpoint()
            room = self._room(messages, limit)
            completion = self.complete(
                Request(messages=messages, schema=schema, max_tokens=room, vary=vary, checkpoint=self._checkpoint)
            )
        except AgentFailed as failure:
            failure.usage = total(self.usage, failure.usage)
            raise
        self.usage = total(self.usage, completion.usage)
        self._messages = (*messages, completion.text or "(nothing)")
        return completion

    def forget(self) -> None:
        self._messages = ()

    def _room(self, messages: tuple[str, ...], limit: int | None) -> int | None:
        room = limit
        if self.max_tokens is not None:
            left = self.max_tokens - (self.usage.tokens or 0) - sum(map(count_tokens, messages))
            room = min(left, limit or left)
        if (room is not None and room <= 0) or (self.max_cost is not None and (self.usage.cost or 0) > self.max_cost):
            cause = f"Too little of the budget is left for {self.name} to finish."
            raise AgentFailed("budget", cause, "Resume with a larger budget.")
        return room

    def _checkpoint(self) -> None:
        if self.cancelled.is_set():
            raise interrupted(self.name)
        if self.timeout is not None and time.monotonic() - self._start >= self.timeout:
            raise timed_out(self.name, self.timeout)


def prompt(name: str, /, **values: object) -> str:
    template = files("mobius.agents.chat").joinpath("prompts", f"{name}.md").read_text(encoding="utf-8")
    return Template(template).substitute(values).strip()
