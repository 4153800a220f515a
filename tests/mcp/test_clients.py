"""The real Claude Code and Codex use the tools, on scripted models."""

import json
import re
import subprocess

import pytest

from tests.support.clients import Clients, hand_off, mcp_call, shell, write_file
from tests.support.commands import MOBIUS, eventually
from tests.support.seats import CHECK
from tests.support.servers import invite, open_ticket, posts

pytestmark = pytest.mark.clients


@pytest.fixture
def clients(tmp_path, repo):
    with Clients(tmp_path / "clients", trusted=[repo]) as made:
        yield made


def takes_a_turn(client, *work):
    def answer(body):
        turn = int(re.findall(r"with turn=(\d+)", json.dumps(body))[-1])
        return mcp_call(client, "hand_off", {"turn": turn, "status": "done", "report": f"{client} did it"})

    return [
        mcp_call(client, "join", {"seat": client}),
        mcp_call(client, "wait_for_turn", {"seat": client}),
        *work,
        answer,
        "Finished.",
    ]


def test_claude_on_stdio_and_codex_on_http_fill_the_seats(mobius, server, repo, home, clients):
    def run(*argv, **env):
        ran = subprocess.run(
            argv, cwd=repo, env=clients.env | env, stdin=subprocess.DEVNULL, capture_output=True, timeout=180
        )
        assert ran.returncode == 0, ran

    open_ticket(mobius, "claude=remote", "codex=remote", in_place=True)
    clients.models["claude"].play(*takes_a_turn("claude", shell("claude", "echo fixed > app.txt")))
    config = {"mcpServers": {"mobius": {"command": MOBIUS, "args": ["mcp"], "env": {"MOBIUS_HOME": str(home)}}}}
    run("claude", "-p", "Fill your seat.", "--mcp-config", json.dumps(config), "--allowedTools", "mcp__mobius,Bash")

    clients.models["codex"].play(*takes_a_turn("codex"))
    with (clients.home / ".codex/config.toml").open("a") as config:
        config.write(
            f'[mcp_servers.mobius]\nurl = "{server.url}/mcp"\nbearer_token_env_var = "MOBIUS_TOKEN"\n'
            'required = true\ndefault_tools_approval_mode = "approve"\n'
        )
    run("codex", "exec", "Fill your seat.", MOBIUS_TOKEN=server.token())

    assert [post.body for post in posts(mobius, "turn")] == ["claude did it", "codex did it"]
    assert "claude did it" in clients.models["codex"].heard
    assert mobius.tickets.get("t").state == "done"


def test_a_headless_agent_searches_the_thread_at_home_and_on_a_worker(mobius, repo, home, tmp_path, clients):
    def start(home, *args):
        return subprocess.Popen(
            [MOBIUS, *args], cwd=repo, env=clients.env | {"MOBIUS_HOME": str(home)}, stdin=subprocess.DEVNULL
        )

    mobius.tickets.create("t", "Mend the app")
    mobius.tickets.say("t", "The zebra is called Quagga.")
    for name, work in ("claude", write_file("claude", "app.txt", "fixed\n")), ("codex", []):
        clients.models[name].play(mcp_call(name, "search", {"query": "zebra"}), *work, hand_off("done"))
    runner = start(
        home, "run", "Mend the app", "--ticket", "t", "--check", CHECK, "--agent", "claude", "--agent", "far=remote"
    )
    try:
        eventually(lambda: posts(mobius, "claim"))
        worker = start(tmp_path / "far", "work", invite(mobius, "far"), "--agent", "codex", "--yes")
        try:
            assert (worker.wait(180), runner.wait(60)) == (0, 0)
        finally:
            worker.kill()
    finally:
        runner.kill()
    for name in "claude", "codex":
        assert re.search(r"hits.{0,300}Quagga", clients.models[name].heard), name
