"""What each client says before a tool runs, and how it wants to be answered."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

CLIENTS = ("claude", "codex", "gemini", "opencode")
BEFORE_TOOL = ("PreToolUse", "BeforeTool")

_SHELLS = ("Bash", "Monitor", "run_shell_command", "exec_command", "shell")
_EDITORS = ("Write", "Edit", "MultiEdit", "NotebookEdit", "write_file", "replace")
_PATCH_HEADERS = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")


def questions(payload: dict[str, Any]) -> list[dict[str, Any]]:
    """What the gate is asked about one tool call: nothing for a read, and one question per file for a patch."""
    tool, given = payload["tool_name"], payload["tool_input"]
    cwd = payload.get("cwd") or os.getcwd()  # noqa: PTH109
    if tool in _SHELLS:
        folder = os.path.join(cwd, given.get("workdir") or given.get("dir_path") or "")  # noqa: PTH118
        return [{"command": _text(given.get("command", given.get("cmd"))), "cwd": os.path.normpath(folder)}]
    if tool in _EDITORS:
        return [{"path": _text(given.get("file_path") or given.get("notebook_path")), "cwd": cwd}]
    if tool == "apply_patch":
        lines = (line.strip() for line in _text(given.get("command")).splitlines())
        headers = [line.partition(": ") for line in lines if line.startswith(_PATCH_HEADERS)]
        return [{"path": path.strip(), "deletes": "Delete" in verb, "cwd": cwd} for verb, _, path in headers]
    return []


def verdict(client: str, decision: str, reason: str) -> dict[str, Any]:
    """`ask` or `deny`. To allow is to say nothing, since an explicit `allow` would grant what the client withholds."""
    if client == "gemini":
        return {"decision": decision, "reason": reason}
    specific = {"hookEventName": "PreToolUse", "permissionDecision": decision, "permissionDecisionReason": reason}
    return {"hookSpecificOutput": specific}


def _text(value: object) -> str:
    if not isinstance(value, str):
        raise ValueError("the tool's input lacks its command or path")
    return value
