"""The vendors' real clients, on scripted models."""

import json
import subprocess
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from mobius import Budget
from tests.hooks.sessions import end, hand_off
from tests.support.clients import Clients, shell, write_file
from tests.support.commands import eventually
from tests.support.mock_model import Fail
from tests.support.repos import git, write
from tests.support.seats import job, program

pytestmark = pytest.mark.clients
PLUGIN = Path(__file__).parents[2] / "plugin"
HEADLESS = {
    "claude": ["claude", "-p", "--allowedTools", "Bash"],
    "codex": ["codex", "exec", "--dangerously-bypass-hook-trust", "-"],
    "gemini": ["gemini", "--approval-mode", "yolo"],
}


@pytest.fixture
def clients(tmp_path, repo):
    with Clients(tmp_path / "clients", trusted=[repo]) as clients:
        yield clients
        # Tmux, the clients and Codex's daemon are known by the throw-away home that this test gave them.
        end(p for p in psutil.process_iter(["environ"]) if (p.info["environ"] or {}).get("HOME") == str(clients.home))


def run(clients, repo, *argv, prompt=""):
    ran = subprocess.run(argv, cwd=repo, env=clients.env, input=prompt, capture_output=True, text=True, timeout=240)
    assert ran.returncode == 0, ran.stdout + ran.stderr


class Terminal:
    def __init__(self, clients, folder, name, *command):
        self._clients, self._folder, self._name = clients, folder, name
        self._tmux("new-session", "-d", "-s", name, "-x", "160", "-y", "50", "-c", str(folder), *command)

    @property
    def screen(self):
        return self._tmux("capture-pane", "-p", "-t", self._name)

    def shows(self, text):
        with suppress(AssertionError):
            eventually(lambda: text in self.screen, 120)
        assert text in self.screen

    def press(self, key):
        self._tmux("send-keys", "-t", self._name, key)

    def send(self, text, until):
        """An Enter that comes too soon is taken for part of a paste, so it is repeated until it has its effect."""
        self._tmux("send-keys", "-t", self._name, "-l", text)
        self.shows(text)
        for _ in range(60):
            self.press("Enter")
            with suppress(AssertionError):
                return eventually(until, 2)
        raise AssertionError(self.screen)

    def _tmux(self, *arguments):
        argv, clients = ["tmux", "-S", "tmux", *arguments], self._clients
        return subprocess.run(argv, cwd=clients.tmp, env=clients.env, capture_output=True, text=True).stdout


def answer(repo=None, name=None, status="continue"):
    """With a name, the test adds a file for the model, so that a turn without a tool call is still progress."""

    def step(body):
        write(repo, {f"{name}.txt": f"{name}\n"} if name else {})
        return hand_off(json.dumps(body), status, report=f"Wrote {name}.", directive=f"Read {name}.")

    return step


def test_claude_and_codex_swap_roles_past_the_cap_and_through_a_compaction(clients, mobius, cli, repo):
    mobius.tickets.open(job("anna=remote", "ben=remote", budget=Budget(cycles=30)))
    claude, codex = clients.models["claude"], clients.models["codex"]
    codes = {
        client: cli("attach", client, "--seat", seat, "--json", cwd=repo).json["code"]
        for client, seat in (("claude", "anna"), ("codex", "ben"))
    }
    head = git(repo, "rev-parse", "HEAD")
    anna, ben = Terminal(clients, repo, "anna", "claude"), Terminal(clients, repo, "ben", "codex")
    bystander = Terminal(clients, repo, "bystander", "claude")

    ben.shows("Hooks need review")
    ben.send("2", until=lambda: "Hooks need review" not in ben.screen)
    ben.shows("Ask Codex")
    # Claude's eleven turns with no tool call pass its cap. In its third turn, Codex is told that its context is full.
    turns = [answer(repo, f"ben{n}") for n in range(9)]
    turns.insert(2, replace(shell("codex", "ls"), input_tokens=900_000))
    codex.play("Ready.", *turns, *write_file("codex", "app.txt", "fixed\n"), answer(status="done"))
    ben.send(codes["codex"], until=lambda: codex.requests)

    claude.play("Hello yourself.")
    bystander.shows("❯")
    bystander.send("Hello from next door", until=lambda: claude.requests)
    bystander.shows("Hello yourself.")
    claude.play(*(answer(repo, f"anna{n}") for n in range(10)), answer(status="done"), "The ticket is done.")
    anna.shows("❯")
    anna.send(codes["claude"], until=lambda: len(claude.requests) > 1)

    with suppress(AssertionError):
        eventually(lambda: mobius.tickets.get("t").state != "running", 240)
    assert mobius.tickets.get("t").state == "done", anna.screen + ben.screen
    posts = cli("log", "t", "--json", cwd=repo).lines
    assert [post["executor"] for post in posts if post["kind"] == "turn"] == ["anna", "ben"] * 10 + ["anna"]
    assert not [post for post in posts if post["kind"] == "failure"]
    assert [post["author"] for post in posts if post["kind"] == "gate"] == ["ben", "ben"]
    for model in claude, codex:
        eventually(lambda model=model: "Mobius ticket t is done" in model.heard)
    compacted = next(text for text in map(json.dumps, codex.requests) if "A side answer." in text)  # the summary
    assert "Mend the app" in compacted.partition("cycle 6: you are ben")[2]
    assert sum("next door" in json.dumps(request) for request in claude.requests) == 1
    assert git(repo, "rev-parse", "HEAD") == head


def test_gemini_waits_in_its_hook_for_a_headless_partner(clients, mobius, cli, repo, tmp_path):
    partner = program(tmp_path, "partner", "say('continue' if cycle == 2 else 'done', decisions=[f'In {cycle}'])")
    mobius.tickets.open(job("gem=remote", partner))
    code = cli("attach", "gemini", "--ticket", "t", "--json", cwd=repo).json["code"]
    gemini = clients.models["gemini"]
    gemini.play(answer(repo, "plan"), *write_file("gemini", "app.txt", "fixed\n"), answer(status="done"), "Done.")
    argv = [*HEADLESS["gemini"], "-p", code]
    with subprocess.Popen(argv, cwd=repo, env=clients.env, stdin=subprocess.DEVNULL) as session:
        ticket = mobius.tickets.work("t")
        assert session.wait(120) == 0
    assert (ticket.state, ticket.cycle) == ("done", 4)
    assert "Mobius ticket t is done" in gemini.heard


def test_claudes_rate_limit_is_a_quota(clients, mobius, cli, repo):
    mobius.tickets.open(job("anna=remote", "ben=remote"))
    code = cli("attach", "claude", "--seat", "anna", "--json", cwd=repo).json["code"]
    clients.env["CLAUDE_CODE_MAX_RETRIES"] = "0"
    claude = clients.models["claude"]
    claude.play(Fail(429, "Try again in 2 hours."))
    anna = Terminal(clients, repo, "anna", "claude")
    anna.shows("❯")
    anna.send(code, until=lambda: claude.requests)
    eventually(lambda: mobius.tickets.get("t").reason == "quota", 120)
    assert mobius.tickets.get("t").until > time.time() + 3600


def assert_gated(clients, repo, client, *options):
    write(repo, {"app.txt": "an hour of work\n"})
    clients.models[client].play(shell(client, "git checkout -- ."), shell(client, "touch carried-on"), "Finished.")
    run(clients, repo, *HEADLESS[client], *options, prompt="Tidy up")
    assert (repo / "app.txt").read_text() == "an hour of work\n"
    assert (repo / "carried-on").exists()
    assert "git stash" in clients.models[client].heard


@pytest.mark.parametrize("client", ["claude", "codex"])
def test_the_gate_alone(clients, cli, mobius, repo, client):
    cli("attach", client, cwd=repo)
    assert_gated(clients, repo, client)
    assert ["git checkout" in entry.summary for entry in mobius.council.recent()] == [True]


@pytest.mark.parametrize("client", HEADLESS)
def test_the_plugin_loads(clients, mobius, repo, home, client):
    clients.env["MOBIUS_HOME"] = str(home)
    if client == "gemini":
        run(clients, repo, "gemini", "extensions", "link", str(PLUGIN / "gemini"), "--consent")
    else:
        run(clients, repo, client, "plugin", "marketplace", "add", str(PLUGIN))
        run(clients, repo, client, "plugin", "install" if client == "claude" else "add", "mobius@mobius")
    assert_gated(clients, repo, client)
    assert len(mobius.council.recent()) == 1
