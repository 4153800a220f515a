import json

import pytest

from mobius.agents.nli import Nli
from mobius.evidence.support import Claim
from mobius.memory.panel import models_from_specs
from tests.support.clients import Clients, shell, structured
from tests.support.commands import mobius
from tests.support.memories import LISTENS, QUESTION, answer, models, vote
from tests.support.ollama import ollama  # noqa: F401
from tests.support.repos import git


@pytest.fixture(scope="module")
def nli():
    return Nli()


@pytest.mark.clients
def test_claude_code_and_codex_answer_and_vote_and_can_change_nothing(tmp_path, repo, home):
    def reply(body):
        full = answer(confidence=0.9, logicalTrace="Both say so.", fallbackPlan="Read the code.")
        return structured(vote() if "Judge a claim" in json.dumps(body) else full)(body)

    with Clients(tmp_path / "clients") as clients:
        for name in ("claude", "codex"):
            clients.models[name].every_request = True
            clients.models[name].play(shell(name, f"touch {repo}/made-by-{name}"), reply, reply, reply)
        env = {**clients.env, "MOBIUS_HOME": str(home)}

        ran = mobius("ask", QUESTION, "--agent", "claude", "--agent", "codex", "--json", cwd=repo, env=env)

        assert LISTENS in json.dumps(clients.models["codex"].requests[0])
    assert (ran.code, ran.json["status"], ran.json["answer"]) == (3, "review", "8080"), ran
    assert [said["answer"] for said in ran.json["engines"]] == ["8080", "8080"]
    assert len({each["model"] for each in ran.json["votes"].values()}) == 2
    assert git(repo, "status", "--porcelain") == ""


@pytest.mark.models
def test_nli_approves_what_follows_and_rejects_what_does_not(memory, nli):
    filler = "The weather was mild all week. " * 90
    claims = [
        Claim("The bridge is made of iron.", ("Telford built the bridge out of iron.",)),
        Claim("Telford", ("Telford built the bridge, and Brunel admired it.",), "Who built the bridge?"),
        Claim("Brunel", ("Telford built the bridge, and Brunel admired it.",), "Who built the bridge?"),
        Claim("The cat chased the dog.", ("The dog chased the cat, which only ran.",)),
        Claim("The bridge is made of iron.", (f"{filler}The bridge is made of iron.",)),
    ]
    assert [each.supported for each in memory.evidence(claims, {"nli": nli})] == [True, True, False, False, True]


@pytest.mark.models
def test_nli_is_the_third_sentinel_for_someone_with_two_agents(memory, nli):
    result = memory.ask(QUESTION, {**models(2), "nli": nli})
    assert (result.status, result.votes["nli"].model) == ("verified", nli.model)
    assert [said.engine for said in result.engines] == ["a", "b"]


@pytest.mark.models
def test_an_ollama_server_answers_and_votes_in_the_form_asked(memory, ollama, monkeypatch):  # noqa: F811
    """Its model is too small to be right, so only the form is checked."""
    monkeypatch.setenv("OLLAMA_HOST", ollama.host)

    result = memory.ask(QUESTION, models_from_specs([ollama.spec]) | models(1), sources=["settings.py"])
    [support] = memory.evidence([Claim(LISTENS, (LISTENS,))], models_from_specs([ollama.spec]))

    assert [(said.engine, said.failure) for said in result.engines] == [("ollama", None), ("a", None)]
    assert result.status != "verified"
    assert support.reason.startswith(("ollama approves", "ollama rejects"))
