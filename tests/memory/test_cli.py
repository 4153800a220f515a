import json
import os
import pty
import subprocess
from contextlib import closing

import pytest

from mobius.api import Mobius
from mobius.home import private_folder
from mobius.store.sqlite import SQLite
from tests.support.commands import MOBIUS
from tests.support.memories import LISTENS, PROJECT, QUESTION, agent_flags, answer, models, vote
from tests.support.repos import make_repo, write
from tests.support.servers import served


@pytest.fixture
def run(cli, repo):
    return lambda *args, **options: cli(*args, **{"cwd": repo, **options})


def test_an_answer_from_asking_to_forgetting(run, repo):
    asked = run("ask", QUESTION, *agent_flags(), "--json")
    echo_id = asked.json["echo_id"]
    assert (asked.code, asked.json["status"], asked.json["cached"], len(asked.json["factors"])) == (
        0,
        "verified",
        False,
        6,
    )
    assert "a answered" in asked.err
    assert run("ask", QUESTION, "--json").json["cached"] is True

    hit = run("memory", "get", QUESTION, "--json")
    assert (hit.code, hit.json["status"], hit.json["entry"]["echo_id"]) == (0, "hit", echo_id)
    assert {"url", "sha256", "quote"} <= set(hit.json["entry"]["citations"][0])
    assert f"│ {LISTENS}" in run("memory", "show", echo_id).out

    write(repo, {"settings.py": "PORT = 1\n"})
    stale = run("memory", "get", QUESTION)
    assert (stale.code, stale.out.split(":")[0]) == (3, "stale")
    assert f"{echo_id}  stale" in run("memory", "list").out
    assert run("memory", "refresh", echo_id, *agent_flags()).code == 3

    assert run("memory", "revoke", echo_id).code == 0
    assert run("memory", "get", QUESTION, "--json").json["status"] == "miss"
    assert run("forget", echo_id, "--yes").code == run("ledger", "audit").code == 0


def test_the_asker_sees_the_quotes_the_votes_the_factors_and_the_reason(run, repo):
    reply = answer("8080\x1b[2J\nverified", [("docs/guide.md", "listens on port 8080")])
    ran = run("ask", QUESTION, *agent_flags(2, reply), "--source", "guide.md", cwd=repo / "docs")

    assert ran.code == 3
    for expected in (
        "│ verified",
        "docs/guide.md:3",
        LISTENS,
        "wrote it",
        "approves (0.95)",
        "bias divergence",
        "GI 0.",
    ):
        assert expected in ran.out
    assert "\x1b" not in ran.out


def test_with_no_terminal_a_review_waits_in_the_inbox(run):
    assert "mobius inbox approve 1" in run("ask", QUESTION, *agent_flags(2)).out
    assert run("inbox", "approve", 1).code == 0
    assert run("memory", "get", QUESTION, "--json").json["entry"]["approved_by"] == "you"


def test_on_a_terminal_one_keystroke_approves(run, repo):
    ours, theirs = pty.openpty()
    os.write(ours, b"n")  # typed too early, so it must not count
    command = [MOBIUS, "ask", QUESTION, *agent_flags(2)]
    with subprocess.Popen(command, cwd=repo, stdin=theirs, stdout=theirs, stderr=theirs) as child:
        os.close(theirs)
        screen = b""
        while b"Remember it?" not in screen:
            screen += os.read(ours, 4096)
        os.write(ours, b"y")
    os.close(ours)
    assert (child.returncode, run("memory", "get", QUESTION).code) == (0, 0)


def test_no_agent_is_a_usage_error_and_starts_nothing(run):
    assert run("ask", QUESTION).code == run("ask", QUESTION, *agent_flags(), "--timeout", "soon").code == 2


def test_evidence_answers_each_line_in_order(run, repo):
    rows = [
        {"claim": "It is flat.", "evidence": text} for text in ("It is flat.", "It is not flat.", "", "It is flat.")
    ]
    lines = "\n".join(map(json.dumps, rows))
    (repo / "claims.jsonl").write_text(lines)

    ran = run("evidence", "claims.jsonl", *agent_flags(2), "--json")

    assert (ran.code, [(line["supported"], line["score"]) for line in ran.lines]) == (
        0,
        [(True, 0.95), (False, 0), (False, 0), (True, 0.95)],
    )
    dissent = ["--agent", f"cmd:echo '{json.dumps(vote('reject'))}'"]
    assert not any(line["supported"] for line in run("evidence", "-", *agent_flags(1), *dissent, stdin=lines).lines)


def test_pulling_from_a_server(run, repo, tmp_path, monkeypatch):
    their_home = private_folder(tmp_path / "their-home")
    theirs = SQLite(their_home / "mobius.db")
    theirs.migrate()
    with (
        closing(theirs),
        Mobius(make_repo(tmp_path / "theirs", PROJECT), home=their_home, database=theirs) as other,
        served(other) as server,
    ):
        entry = other.memory.show(other.memory.ask(QUESTION, models()).echo_id).entry
        pull = ("memory", "pull", server.url, "--key", other.ledger.key())
        assert "wants a token" in run(*pull).err
        monkeypatch.setenv("MOBIUS_TOKEN", server.token())
        assert run(*pull, "--json").json == {"added": 1, "known": 0, "retired": 0}

    assert run("memory", "get", QUESTION, "--json").json["entry"] == entry.model_dump(mode="json")
    assert run("memory", "export").lines[0]["object"]
    assert run("ledger", "audit").code == 0
