"""Turns and questions for agents under test."""

import os

import pytest

from mobius.agents.base import AgentFailed, Question, Turn

VOTE = {
    "type": "object",
    "properties": {"vote": {"type": "string", "enum": ["approve", "reject"]}},
    "required": ["vote"],
    "additionalProperties": False,
}


def turn(folder, **changes):
    defaults = {"ticket": "t", "cycle": 1, "seat": "a", "prompt": "The whole briefing.", "timeout": 180}
    return Turn(**{**defaults, "folder": folder, "env": {"PATH": os.environ["PATH"]}, **changes})


def question(**changes):
    return Question(**{"role": "sentinel", "prompt": "Is it so? Vote in JSON.", "schema": VOTE, **changes})


def failure(call, *arguments):
    with pytest.raises(AgentFailed) as caught:
        call(*arguments)
    return caught.value
