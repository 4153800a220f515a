import subprocess
import sys

import pytest

from mobius.agents.specs import discover, from_spec, split_name
from mobius.errors import UsageError
from tests.support.agent_calls import failure, turn


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("claude", (None, "claude")),
        ("rev=claude:opus", ("rev", "claude:opus")),
        ("cmd:A=b prog", (None, "cmd:A=b prog")),
        ("me=cmd:A=b prog", ("me", "cmd:A=b prog")),
    ],
)
def test_split_name(text, parts):
    assert split_name(text) == parts


@pytest.mark.parametrize("text", ["=claude", "two words=claude", "../x=claude"])
def test_a_bad_name_is_refused(text):
    with pytest.raises(UsageError):
        split_name(text)


@pytest.mark.parametrize(
    ("spec", "said"),
    [
        ("cluade", "Did you mean `claude`"),
        ("", "cmd:COMMAND"),
        ("cmd: ", "needs a command"),
        ("openai", "needs a model"),
        ("nli", "can't fill a seat"),
    ],
)
def test_a_bad_spec_says_what_is_valid(spec, said):
    with pytest.raises(UsageError) as caught:
        from_spec(spec)
    assert said in f"{caught.value.cause} {caught.value.fix}"


def test_a_models_name_may_hold_a_colon():
    agent = from_spec("Ollama:qwen3:8b")
    assert (agent.name, agent.model) == ("ollama", "qwen3:8b")


def test_naming_an_agent_imports_no_heavy_library():
    script = (
        "import sys; from mobius.agents.specs import from_spec; list(map(from_spec, ['local', 'acp:x', 'ollama:x']));"
        "sys.exit(len({'mistralrs', 'acp', 'pydantic_ai'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@pytest.mark.parametrize("name", ["claude", "codex", "gemini", "opencode"])
def test_a_missing_client_blames_no_seat(name, tmp_path):
    failed = failure(from_spec(name).take_turn, turn(tmp_path, env={"PATH": str(tmp_path)}))
    assert failed.kind == "unavailable"
    assert "npm install" in failed.fix


def test_discover_runs_nothing(tmp_path):
    (tmp_path / "codex").write_text(f"#!/bin/sh\n: > {tmp_path}/ran\n")
    (tmp_path / "codex").chmod(0o755)
    found = discover({"PATH": str(tmp_path), "GEMINI_API_KEY": "dummy", "OPENAI_API_KEY": ""})
    assert [(agent.spec, agent.complete) for agent in found if agent.paid] == [("codex", True), ("google:MODEL", False)]
    assert not (tmp_path / "ran").exists()
