import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mobius.hooks import payloads
from mobius.hooks.live.events import Event

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(st.characters(), max_size=20),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3),
    max_leaves=4,
)
INPUTS = st.dictionaries(st.sampled_from(["command", "cmd", "workdir", "file_path"]), VALUES)
FIELDS = ("session_id", "cwd", "prompt", "last_assistant_message", "source", "stop_hook_active", "tool_use_id")
PAYLOADS = st.fixed_dictionaries(
    {
        "hook_event_name": st.sampled_from(list(payloads.KINDS)),
        "tool_name": st.sampled_from(["Bash", "Write", "apply_patch", "Read"]) | VALUES,
        "tool_input": INPUTS | VALUES,
    },
    optional=dict.fromkeys(FIELDS, VALUES),
)


def patch(text):
    payload = {"hook_event_name": "PreToolUse", "tool_name": "apply_patch", "tool_input": {"command": text}}
    return json.dumps(payload).encode()


@given(st.binary(max_size=50) | PAYLOADS.map(lambda payload: json.dumps(payload).encode()))
def test_any_payload_is_an_event_or_a_value_error(data):
    try:
        event = payloads.parse(data)
    except ValueError:
        return
    for question in Event.model_validate(event | {"client": "claude"}).questions:
        assert isinstance(question.get("command", question.get("path")), str)


def test_a_patch_is_a_question_per_file():
    questions = payloads.parse(patch("*** Update File: a\r\n+x\r\n*** Move to: b\r\n*** Delete File: c"))["questions"]
    assert [(one["path"], one["deletes"]) for one in questions] == [("a", False), ("b", False), ("c", True)]


def test_limits():
    for data in b"[" * 200_000, b" " * (payloads.MAX_PAYLOAD + 1), patch("*** Add File: a\n" * 1001):
        with pytest.raises(ValueError, match=r"too deeply|over"):
            payloads.parse(data)
