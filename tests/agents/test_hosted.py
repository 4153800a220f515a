"""The model APIs, through their real SDKs, on a scripted server."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from mobius.agents.hosted import OpenAI, ollama_address
from mobius.agents.specs import from_spec
from tests.support.agent_calls import failure, question, turn
from tests.support.mock_model import Fail, MockModel, Say

pytest.importorskip("pydantic_ai")
pytestmark = pytest.mark.filterwarnings("ignore:Model .* is deprecated")

SPECS = ["anthropic:claude-sonnet-5-5", "openai:gpt-4o", "google:gemini-2.5-pro", "ollama:qwen3"]
EDIT = '<write path="a.py">\nx = 1\n</write>\n' + json.dumps({"status": "done"})
NO_RETRY = {"x-should-retry": "false"}


@pytest.fixture
def model(monkeypatch):
    with MockModel(every_request=True) as model:
        for key in ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"):
            monkeypatch.setenv(key, "dummy")
        for address in ("ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "OLLAMA_HOST"):
            monkeypatch.setenv(address, model.url)
        monkeypatch.setenv("OPENAI_BASE_URL", f"{model.url}/v1")
        yield model


@pytest.mark.parametrize("spec", SPECS)
def test_takes_a_turn_and_answers(spec, model, tmp_path):
    (tmp_path / "a.py").write_text("x = 0\n")
    model.play(EDIT, '{"vote": "approve"}')
    agent = from_spec(spec)
    reply = agent.take_turn(turn(tmp_path))
    assert "x = 0" in model.heard
    assert (tmp_path / "a.py").read_text() == "x = 1\n"
    assert (reply.handoff.status, reply.usage.tokens) == ("done", 110)
    assert agent.reports_cost
    assert reply.usage.cost == 0 if agent.name == "ollama" else 0 < reply.usage.cost < 0.001

    answer = agent.answer(question())
    assert (answer.data, answer.model) == ({"vote": "approve"}, spec.partition(":")[2])
    assert "reject" in model.heard


@pytest.mark.parametrize("spec", SPECS[:3])
@pytest.mark.parametrize(
    ("status", "kind"), [(401, "unavailable"), (404, "unavailable"), (429, "quota"), (400, "crash")]
)
def test_errors_are_classed(spec, status, kind, model):
    model.play(Fail(status, "Try again in 20 minutes.", headers=NO_RETRY))
    failed = failure(from_spec(spec).answer, question())
    assert failed.kind == kind
    assert failed.retry_at == (pytest.approx(time.time() + 1200, abs=60) if kind == "quota" else None)


def test_openai_itself_is_asked_through_responses(model, monkeypatch):
    monkeypatch.setattr(OpenAI, "address_variable", "MOBIUS_UNSET")  # the SDK still reads the usual one
    model.play('{"vote": "approve"}')
    assert OpenAI("gpt-4o").answer(question()).data == {"vote": "approve"}
    assert "input" in model.requests[0]


def test_a_slow_server_times_out(model):
    model.play(Say("late", delay=600))
    assert failure(from_spec("openai:gpt-4o").answer, question(timeout=0.3)).kind == "timeout"


def test_an_answer_that_was_cut_off_edits_nothing(model, tmp_path):
    model.play(Say('<write path="a.py">\nx = 1\n</write>\n<wri', cut_off=True), '{"status": "continue"}')
    from_spec("openai:gpt-4o").take_turn(turn(tmp_path))
    assert not (tmp_path / "a.py").exists()


@pytest.mark.parametrize("script", [[Say(EDIT, input_tokens=2048)], ['<read path="a.py"/>', EDIT]])
def test_an_answer_to_a_prompt_that_ollama_cut_is_discarded(script, model, tmp_path, monkeypatch):
    monkeypatch.setattr("mobius.agents.hosted.ollama_context", lambda _: 2048)
    (tmp_path / "a.py").write_text("x = 0\n" * 1000)
    model.play(*script)
    assert "OLLAMA_CONTEXT_LENGTH" in failure(from_spec("ollama:qwen3").take_turn, turn(tmp_path)).fix
    assert (tmp_path / "a.py").read_text() == "x = 0\n" * 1000


def test_answers_in_parallel(model):
    model.play(*['{"vote": "reject"}'] * 4)
    with ThreadPoolExecutor() as pool:
        answers = list(pool.map(from_spec("openai:unpriced").answer, [question()] * 4))
    assert [(answer.data, answer.usage.cost) for answer in answers] == [({"vote": "reject"}, None)] * 4


def test_a_stopped_ollama_is_found_before_the_first_turn(monkeypatch):
    with MockModel() as stopped:
        monkeypatch.setenv("OLLAMA_HOST", stopped.url)
        from_spec("ollama:qwen3").prepare(print)
    assert "ollama serve" in failure(from_spec("ollama:qwen3").prepare, print).fix


def test_a_missing_key_is_found_before_the_first_turn():
    assert "ANTHROPIC_API_KEY" in failure(from_spec(SPECS[0]).prepare, print).fix


@pytest.mark.parametrize(
    ("given", "address"),
    [
        ("", "http://127.0.0.1:11434"),
        (":99", "http://127.0.0.1:99"),
        ("box", "http://box:11434"),
        ("[::1]:5", "http://[::1]:5"),
        ("https://example.com/llm/v1/", "https://example.com/llm"),
    ],
)
def test_ollama_address(given, address):
    assert ollama_address({"OLLAMA_HOST": given}) == address
