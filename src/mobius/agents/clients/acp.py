"""`acp:COMMAND`: any program that speaks the Agent Client Protocol."""

import shlex
import tempfile
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from mobius.agents.base import Agent, Answer, Question, Reply, Turn, environment
from mobius.agents.handoff import required_handoff
from mobius.agents.replies import required_object
from mobius.errors import MissingExtra, UsageError

if TYPE_CHECKING:
    from mobius.agents.clients.acp_session import Listener


class Acp(Agent):
    name = "acp"
    reports_tokens = True

    def __init__(self, command: str) -> None:
        try:
            shlex.split(command)
        except ValueError as error:
            raise UsageError(f"Can't read the command after `acp:`: {error}.", "Check its quotes.") from error
        self._command = command

    def prepare(self, say: Callable[[str], None]) -> None:
        if not find_spec("acp"):
            raise MissingExtra("acp", "The `acp:` agent")

    def take_turn(self, turn: Turn) -> Reply:
        heard = self._converse(turn, tools=True)
        return Reply(handoff=required_handoff(heard.answer, turn.seat, heard.usage), usage=heard.usage)

    def answer(self, question: Question) -> Answer:
        name = question.name or self.name
        with tempfile.TemporaryDirectory(prefix="mobius-", ignore_cleanup_errors=True) as scratch:
            turn = Turn(
                ticket="",
                cycle=0,
                seat=name,
                folder=Path(scratch),
                env=environment(),
                prompt=question.prompt,
                timeout=question.timeout,
                max_cost=question.max_cost,
            )
            heard = self._converse(turn, tools=False)
        data = required_object(heard.answer, name, heard.usage)
        return Answer(data=data, model=heard.model or f"acp:{self._command}", usage=heard.usage)

    def _converse(self, turn: Turn, *, tools: bool) -> "Listener":
        self.prepare(lambda _: None)
        from mobius.agents.clients.acp_session import converse

        return converse(self._command, turn, tools=tools)
