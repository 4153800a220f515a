"""A question for the gate in the form that hooks send: plain JSON."""

from collections.abc import Mapping
from typing import Any

from mobius.council.gate import Gate
from mobius.council.votes import Ruling


def rule_on(gate: Gate, asked: Mapping[str, Any]) -> Ruling:
    """`asked` holds a `command`, or else a `path` and whether the edit `deletes` it."""
    if "command" in asked:
        return gate.command(asked["command"])
    return gate.edit(asked["path"], deletes=bool(asked.get("deletes")))
