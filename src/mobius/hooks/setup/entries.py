"""Our entries in a client's `hooks` setting. They are the same with or without a seat, so Codex approves them once."""

import re
import shlex
from collections.abc import Sequence
from typing import Any

Hooks = dict[str, list[Any]]

WAIT = 20 * 24 * 3600
"""Seconds for a hook that waits for a turn: about the most that a JavaScript timer holds."""
ORDINARY = 600

_EVENTS = {
    "claude": {"PreToolUse": ORDINARY, "SessionStart": 120, "UserPromptSubmit": 120, "Stop": 120, "StopFailure": 120},
    "codex": {"PreToolUse": ORDINARY, "SessionStart": 120, "UserPromptSubmit": 120, "Stop": WAIT},
    "gemini": {"BeforeTool": ORDINARY, "SessionStart": 120, "BeforeAgent": 120, "AfterAgent": WAIT},
}
_END = 3
"""The most that Codex allows at the end of a session."""
_OURS = re.compile(r"(?:^|/)mobius-hook'? (?:claude|codex|gemini)\b")


def entries(client: str, command: Sequence[str]) -> Hooks:
    hooks: Hooks = {}
    for event, seconds in (_EVENTS[client] | {"SessionEnd": _END}).items():
        timeout = seconds * 1000 if client == "gemini" else seconds
        handlers: list[dict[str, Any]] = [{"type": "command", "command": shlex.join(command), "timeout": timeout}]
        if client == "codex" and event in ("SessionStart", "UserPromptSubmit"):
            handlers[0]["additionalContextLimit"] = 0
        if client == "claude" and event in ("SessionStart", "UserPromptSubmit", "Stop"):
            sleeper = shlex.join([*command, "--wake"])
            handlers.append({"type": "command", "command": sleeper, "timeout": WAIT, "asyncRewake": True})
        hooks[event] = [{"hooks": handlers}]
    return hooks


def without_ours(hooks: Hooks) -> Hooks:
    """A group or an event goes only if ours were all that it held."""
    kept: Hooks = {}
    for event, groups in hooks.items():
        if not isinstance(groups, list):
            kept[event] = groups
        elif (theirs := [rest for group in groups for rest in _theirs(group)]) or not groups:
            kept[event] = theirs
    return kept


def _theirs(group: Any) -> list[Any]:
    if not isinstance(group, dict) or not isinstance(group.get("hooks"), list) or not group["hooks"]:
        return [group]
    handlers = [one for one in group["hooks"] if not (isinstance(one, dict) and _OURS.search(str(one.get("command"))))]
    return [group | {"hooks": handlers}] if handlers else []
