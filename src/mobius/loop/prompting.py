"""Write the prompt for a turn: the roles, the briefing, and how to hand off."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from mobius.forge import events as e
from mobius.forge.forge import Forge
from mobius.forge.state import State
from mobius.loop.briefing.briefing import brief
from mobius.loop.rules import done
from mobius.loop.turns import Prompt


class Prompter:
    def __init__(self, forge: Forge) -> None:
        self._forge = forge
        templates = Environment(
            loader=PackageLoader("mobius.loop", "prompts"), trim_blocks=True, undefined=StrictUndefined
        )
        self._template = templates.get_template("turn.md")

    def prompt(self, ticket: str, state: State) -> Prompt:
        session = state.sessions.get(state.executor.name)
        briefing = brief(self._forge, ticket).text
        news = session and brief(self._forge, ticket, after=session.seen).text
        with self._forge.read(ticket) as thread:
            return Prompt(
                prompt=self._render(ticket, state, briefing, resumed=False),
                session=session.id if session else None,
                update=self._render(ticket, state, news, resumed=True) if news else None,
                briefing=briefing,
                goal=thread.body(state.goal),
                directive=thread.body(state.directive),
                check_passed=state.check.outcome == "passed" if state.check else None,
                check_output=thread.body(state.check.seq) if state.check else "",
            )

    def _render(self, ticket: str, state: State, briefing: str, *, resumed: bool) -> str:
        return self._template.render(
            ticket=ticket,
            state=state,
            seat=state.executor,
            initiator="the user" if state.initiator == e.USER else state.initiator,
            partners=[seat for seat in state.seats if seat != state.executor],
            next=state.seats[(state.position + 1) % len(state.seats)],
            review_only=done.review_only(state),
            briefing=briefing,
            resumed=resumed,
        )
