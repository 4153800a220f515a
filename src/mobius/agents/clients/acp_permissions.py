"""Answer an ACP agent that asks whether it may use a tool."""

import shlex
from collections.abc import Mapping
from typing import Any

from mobius.agents.base import Turn

_HARMLESS = ("read", "search", "think")
_CHANGES = ("edit", "delete", "move")


def refusal(turn: Turn, call: Mapping[str, Any]) -> str | None:
    """`call` is the protocol's ToolCall. What it doesn't describe well enough to judge is refused."""
    kind, given = call.get("kind"), call.get("raw_input")
    arguments = given if isinstance(given, dict) else {}
    if kind == "execute":
        return _command_refusal(turn, arguments.get("command") or arguments.get("cmd") or call.get("title"))
    if kind in _CHANGES:
        paths = {place.get("path") for place in (*call.get("locations", ()), *call.get("content", ()))} - {None}
        if turn.read_only or not paths:
            return "this turn is read-only" if turn.read_only else "it names no file"
        return next(filter(None, (_edit_refusal(turn, path) for path in sorted(paths))), None)
    is_ours = turn.mcp and _names_our_server(str(call.get("name") or call.get("title")))
    return None if kind in _HARMLESS or is_ours else "Mobius can't judge this kind of tool"


def _names_our_server(title: str) -> bool:
    return title.startswith(("mcp__mobius__", "mcp_mobius_", "mobius_")) or title.endswith("(mobius MCP Server)")


def _command_refusal(turn: Turn, command: object) -> str | None:
    if isinstance(command, list):
        words = [str(word) for word in command]
        is_wrapped = (
            len(words) == 3 and words[0].rpartition("/")[2] in ("sh", "bash", "zsh") and words[1] in ("-c", "-lc")
        )
        command = words[2] if is_wrapped else shlex.join(words)
    if not isinstance(command, str):
        return "it names no command"
    if turn.may_run and not turn.read_only:
        return turn.may_run(command)
    return None if command == turn.check else "only the check may be run"


def _edit_refusal(turn: Turn, name: str) -> str | None:
    root = turn.folder.resolve()
    path = (root / name).resolve()
    if not path.is_relative_to(root) or ".git" in (part.lower() for part in path.relative_to(root).parts):
        return "it is outside the workspace's files"
    return turn.may_edit(str(path))
