"""The two questions that the gate answers."""

from mobius.shell.verdict import Assessment, Place


def judge_command(command: str, place: Place) -> Assessment:
    """The worst that a shell command would do. Raises MobiusError if a rule pack is broken."""
    return Assessment("high", "No rule could read this command.", rule="unparsed", category="unparsed")


def judge_edit(path: str, place: Place, *, deletes: bool = False) -> Assessment:
    """The worst that a client's own write, patch or deletion of one file would do."""
    return Assessment("high", "No rule could read this edit.", rule="unparsed", category="unparsed")
