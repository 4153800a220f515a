"""Outside a ticket: judge in this process."""

from __future__ import annotations

import os

from mobius.council.asked import rule_on
from mobius.council.gate import Gate
from mobius.errors import MobiusError
from mobius.home import default_home
from mobius.shell.verdict import Place

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def judge(question: dict[str, Any], can_ask: bool) -> tuple[str, str] | None:
    """The decision and its reason, or None to go ahead."""
    try:
        gate = Gate(Place(question["cwd"], os.path.expanduser("~"), str(default_home())))  # noqa: PTH111
        ruling = rule_on(gate, question)
    except MobiusError as error:
        return "ask" if can_ask else "deny", f"Mobius can't judge this: {error.cause} {error.fix}"
    if ruling.decision == "allow":
        return None
    if ruling.decision == "ask" and can_ask:
        return "ask", ruling.message

    from mobius.api import Mobius
    from mobius.loop.actions import action_of, admit

    with Mobius(question["cwd"]) as mobius:
        refusal = admit(mobius.inbox, action_of(question, ruling), mobius.project.id).refusal
    return ("deny", refusal) if refusal else None
