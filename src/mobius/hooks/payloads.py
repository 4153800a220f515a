"""What each client tells a hook, and how it wants to be answered."""

# ruff: noqa: PTH109, PTH118 - pathlib is slow to import

from __future__ import annotations

import json
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Json = dict[str, Any]

CLIENTS = ("claude", "codex", "gemini", "opencode")
MAX_PAYLOAD = 64 * 2**20
"""Bytes."""
MAX_FILES = 1000
"""In one patch."""
MAX_TEXT = 1_000_000
"""Characters of a prompt or an answer, counted from the end."""

KINDS = {
    **dict.fromkeys(("PreToolUse", "BeforeTool"), "tool"),
    **dict.fromkeys(("UserPromptSubmit", "BeforeAgent"), "prompt"),
    **dict.fromkeys(("Stop", "AfterAgent"), "stop"),
    "SessionStart": "start",
    "SessionEnd": "end",
    "StopFailure": "failure",
}
_SHELLS = ("Bash", "Monitor", "run_shell_command", "exec_command", "shell")
_EDITORS = ("Write", "Edit", "MultiEdit", "NotebookEdit", "write_file", "replace")
_PATCH_HEADERS = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")


def parse(data: bytes) -> Json:
    """The payload in one form for all clients (`live.events.Event` names its fields), or ValueError."""
    if len(data) > MAX_PAYLOAD:
        raise ValueError(f"the payload is over {MAX_PAYLOAD // 2**20} MB")
    try:
        payload = _object(json.loads(data), "the payload")
    except RecursionError:
        raise ValueError("the payload is nested too deeply") from None
    name = _required(payload, "hook_event_name")
    kind, cwd = KINDS.get(name, ""), _text(payload, "cwd") or os.getcwd()
    event: Json = {"kind": kind, "name": name, "session": _text(payload, "session_id"), "cwd": cwd}
    if kind == "tool":
        return event | {"questions": _questions(payload, cwd), "subagent": bool(payload.get("agent_id"))}
    said = _text(payload, "prompt") if kind == "prompt" else _text(payload, "last_assistant_message", "prompt_response")
    return event | {
        "text": f"{_text(payload, 'error_details')}\n{said}"[-MAX_TEXT:] if kind == "failure" else said[-MAX_TEXT:],
        "skipped": max(len(said) - MAX_TEXT, 0),
        "cause": _text(payload, "source", "reason", "error"),
        "continued": payload.get("stop_hook_active") is True,
        "transcript": _text(payload, "transcript_path"),
    }


def is_about_a_tool(data: bytes) -> bool:
    """For a payload that can't be parsed."""
    return b'"PreToolUse"' in data or b'"BeforeTool"' in data


def verdict(client: str, decision: str, reason: str) -> Json:
    """`ask` or `deny`. To allow is to say nothing, since an explicit `allow` would grant what the client withholds."""
    if client == "gemini":
        return {"decision": decision, "reason": reason}
    specific = {"hookEventName": "PreToolUse", "permissionDecision": decision, "permissionDecisionReason": reason}
    return {"hookSpecificOutput": specific}


def response(event: Json, say: str = "", note: str = "", drop: str = "") -> Json:
    """`say` is for the model and `note` for the user. `drop` is the reason for discarding a prompt."""
    answer: Json = {"systemMessage": note} if note else {}
    if drop or (say and event["kind"] == "stop"):
        return answer | {"decision": "block", "reason": drop or say}
    if say:
        return answer | {"hookSpecificOutput": {"hookEventName": event["name"], "additionalContext": say}}
    return answer


def _questions(payload: Json, cwd: str) -> list[Json]:
    """What the gate is asked about one tool call: nothing for a read, and one question per file for a patch."""
    tool = _required(payload, "tool_name")
    if tool not in (*_SHELLS, *_EDITORS, "apply_patch"):
        return []
    given = _object(payload.get("tool_input"), "tool_input")
    # By `call`, a gate knows when two hooks ask about the same one.
    common = {"cwd": cwd, "call": _text(payload, "tool_use_id", "timestamp")}
    if tool in _SHELLS:
        folder = os.path.normpath(os.path.join(cwd, _text(given, "workdir", "dir_path")))
        return [common | {"command": _required(given, "command", "cmd"), "cwd": folder}]
    if tool in _EDITORS:
        return [common | {"path": _required(given, "file_path", "notebook_path")}]
    lines = (line.strip() for line in _required(given, "command").split("\n"))
    headers = [line.partition(": ") for line in lines if line.startswith(_PATCH_HEADERS)]
    if len(headers) > MAX_FILES:
        raise ValueError(f"the patch touches over {MAX_FILES:,} files")
    return [common | {"path": path.strip(), "deletes": "Delete" in verb} for verb, _, path in headers]


def _object(value: object, what: str) -> Json:
    if not isinstance(value, dict):
        raise ValueError(f"{what} is not a JSON object")
    return value


def _text(source: Json, *names: str) -> str:
    return next((value for value in map(source.get, names) if value and isinstance(value, str)), "")


def _required(source: Json, *names: str) -> str:
    if not any(isinstance(source.get(name), str) for name in names):
        raise ValueError(f"{names[0]} is missing, or isn't text")
    return _text(source, *names)
