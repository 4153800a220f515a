"""What Mobius asks of an agent, and what it gets back."""

import os
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

from mobius.errors import MobiusError
from mobius.records import Record, Status, Usage


class Citation(Record):
    source: str
    quote: str


class Lesson(Record):
    question: str
    answer: str
    citations: tuple[Citation, ...] = ()


class Handoff(Record):
    """How an agent ends its turn."""

    status: Status = "continue"
    report: str = ""
    directive: str = ""
    decisions: tuple[str, ...] = ()
    findings: tuple[str, ...] = ()
    resolved: tuple[str, ...] = ()
    learned: tuple[Lesson, ...] = ()


class Reply(Record):
    handoff: Handoff
    usage: Usage = Usage()
    session: str | None = None
    """Opaque to the loop, which hands it back as `Turn.session` on this seat's next turn."""
    tool_calls: int = 0
    """How many commands and edits the client carried out, each of which `Turn.hook` should have heard of."""


@dataclass(frozen=True, kw_only=True)
class Turn:
    """All that an agent is given for one turn."""

    ticket: str
    cycle: int
    seat: str
    folder: Path
    """The workspace."""
    env: Mapping[str, str]
    """The whole environment for programs that run in the workspace."""
    prompt: str
    """The roles, the briefing and how to hand off: enough for an agent that starts afresh."""
    session: str | None = None
    update: str | None = None
    """The prompt for `session`, if that can be resumed: only what is new."""

    # The parts of the prompt, for an agent that writes its own.
    briefing: str = ""
    goal: str = ""
    directive: str = ""
    check: str | None = None
    check_passed: bool | None = None
    check_output: str = ""

    read_only: bool = False
    timeout: float | None = None
    max_cost: float | None = None
    max_tokens: int | None = None
    """What remains of the ticket's budgets. None is unlimited."""

    hook: Sequence[str] = ()
    """The gate, as a command that takes the client's name last. Without it a client gets no unsandboxed shell."""
    mcp: Sequence[str] = ()
    """The command of an MCP server on stdio, through which the agent can search the thread."""
    may_edit: Callable[[str], str | None] = lambda _: None
    """For agents that take no hook. Given an absolute path, says why it must not be changed, or None."""
    may_run: Callable[[str], str | None] | None = None
    """The same for a shell command. Without it only the check may run."""
    inherit: Sequence[int] = ()
    """File descriptors that the agent's processes keep open: the workspace's lock."""
    cancelled: threading.Event = field(default_factory=threading.Event)
    on_activity: Callable[[str], None] = lambda _: None
    """Told, in a few words, what the agent is doing now."""


Failure = Literal["crash", "timeout", "quota", "unavailable", "budget", "interrupted"]


class AgentFailed(MobiusError):
    """A call ended with no answer.

    `crash` and `timeout` are the seat's failed attempts. `quota` and `unavailable` (logged out, no such client, full
    disk) blame no seat. `budget` is the cap that the turn was given, and `interrupted` is `Turn.cancelled`.
    """

    def __init__(
        self,
        kind: Failure,
        cause: str,
        fix: str = "",
        *,
        usage: Usage | None = None,
        retry_at: float | None = None,
    ) -> None:
        super().__init__(cause, fix)
        self.kind = kind
        self.usage = usage or Usage()
        self.retry_at = retry_at
        """Unix time at which a quota resets, where the client says."""


class Agent:
    """Fills a seat. Subclass it and write `take_turn` to bring your own."""

    name = "agent"
    """The seat's default name."""
    reports_cost = False
    reports_tokens = False

    def take_turn(self, turn: Turn) -> Reply:
        """Work in `turn.folder` and hand off, or raise `AgentFailed`."""
        raise AgentFailed("unavailable", f"{self.name} can't take a turn.", "Choose another agent for this seat.")

    def prepare(self, say: Callable[[str], None]) -> None:
        """Before the first turn: raise `AgentFailed` if no turn could work, and `say` any warning or download."""


@dataclass(frozen=True, kw_only=True)
class Question:
    """A prompt that a model answers in JSON, with no tool that can change anything."""

    role: Literal["engine", "sentinel"]
    prompt: str
    schema: Mapping[str, Any]
    name: str = ""
    """What the user calls this agent."""
    timeout: float = 300
    max_cost: float | None = None


class Answer(Record):
    data: dict[str, Any]
    """The JSON object that the model gave. The asker validates it."""
    model: str
    """The resolved model id, by which sentinels differ."""
    usage: Usage = Usage()


class Model(Protocol):
    name: str

    def prepare(self, say: Callable[[str], None]) -> None: ...

    def answer(self, question: Question) -> Answer:
        """Answer, or raise `AgentFailed`."""
        ...


def environment() -> dict[str, str]:
    """Ours, less the team database's address: it holds a password, and is a way round the gate."""
    return {name: value for name, value in os.environ.items() if name != "MOBIUS_DB"}
