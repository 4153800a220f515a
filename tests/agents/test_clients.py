"""The vendors' real clients, on a scripted model. A turn takes seconds, so each test follows one as far as it can."""

import json
import os
import subprocess
import sys
import threading
import time
from functools import partial

import psutil
import pytest

from mobius.agents.specs import from_spec
from tests.support.agent_calls import failure, question, turn
from tests.support.clients import NAMES, Clients, hand_off, mcp_call, shell, structured, write_file
from tests.support.mock_model import Call, Fail, Say
from tests.support.repos import git, make_repo

pytestmark = pytest.mark.clients
each = pytest.mark.parametrize("name", NAMES)

HOOK = """
import json, sys
log, client = sys.argv[1:]
payload = json.load(sys.stdin)
print(json.dumps([client, payload["tool_input"]]), file=open(log, "a"))
if "crash" in str(payload["tool_input"]):
    sys.exit(1)
if "forbidden" in str(payload["tool_input"]):
    answer = {"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": "Not today"}
    answer = {"decision": "deny", "reason": "Not today"} if client == "gemini" else {"hookSpecificOutput": answer}
    print(json.dumps(answer))
"""
MCP_SERVER = """
import json, os, sys
for message in map(json.loads, sys.stdin):
    results = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}},
                       "serverInfo": {"name": "mobius", "version": "1"}},
        "tools/list": {"tools": [{"name": "ping", "description": "Ping", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": "pong from " + os.environ["MOBIUS_TICKET"]}]},
    }
    if "id" in message:
        known = message["method"] in results
        reply = {"result": results[message["method"]]} if known else {"error": {"code": -32601, "message": "no"}}
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **reply}), flush=True)
"""


@pytest.fixture
def clients(tmp_path):
    with Clients(tmp_path / "clients") as clients:
        yield clients


@pytest.fixture
def repo(tmp_path):
    return make_repo(tmp_path / "repo", {"a.py": "x = 0\n", "check.sh": 'touch "checked$1"\n'})


@pytest.fixture
def model(clients, name):
    return clients.models[name]


@pytest.fixture
def take(clients, repo, name):
    return lambda **changes: from_spec(name).take_turn(turn(repo, **{"env": clients.env, **changes}))


def changed(repo):
    return sorted(line.split()[-1] for line in git(repo, "status", "--porcelain", "--ignored").splitlines())


def working_in(folder):
    return [process for process in psutil.process_iter(["cwd", "cmdline"]) if process.info["cwd"] == str(folder)]


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@each
def test_edits_hands_off_and_resumes_read_only(name, model, take, repo):
    report = "Fixed the 429 rate limit, though not logged in."
    model.play(*write_file(name, "a.py", "x = 1\n"), hand_off("done", report, findings=["No test."]))
    activity = []
    first = take(on_activity=activity.append)
    assert (repo / "a.py").read_text() == "x = 1\n"
    assert (first.handoff.status, first.handoff.report, first.handoff.findings) == ("done", report, ("No test.",))
    assert first.usage.tokens == 110 * len(model.requests)
    assert first.tool_calls == 1
    assert any("a.py" in line for line in activity)

    before = len(model.requests)
    model.play(*write_file(name, "a.py", "x = 2\n"), shell(name, "touch b.py"), *["Looks fine."] * 9)
    second = take(session=first.session, update="Only the news.", read_only=True)
    assert "Only the news." in model.heard
    assert model.heard.count("The whole briefing.") == 1
    assert (second.handoff.status, second.handoff.directive) == ("continue", "Looks fine.")
    assert second.usage.tokens == 110 * (len(model.requests) - before)
    if name in ("claude", "opencode"):
        assert second.usage.cost / second.usage.tokens == pytest.approx(first.usage.cost / first.usage.tokens)
    assert changed(repo) == ["a.py"]
    assert (repo / "a.py").read_text() == "x = 1\n"


@pytest.mark.parametrize("name", ["claude", "gemini", "opencode"])
def test_without_a_gate_only_the_check_runs_and_a_lost_session_starts_afresh(name, model, take, repo, tmp_path):
    commands = ["touch other", "sh check.sh more", "sh check.sh; rm a.py", "rm a.py", "sh check.sh"]
    model.play(*map(partial(shell, name), commands), *write_file(name, tmp_path / "outside", "x"), hand_off())
    lost = json.dumps({"client": name, "id": "ses_0" if name == "opencode" else "00000000-0000-4000-8000-000000000000"})
    take(check="sh check.sh", session=lost, update="Only the news.")
    assert changed(repo) == ["checked"]
    assert not (tmp_path / "outside").exists()
    assert "The whole briefing." in model.heard
    assert "Only the news." not in model.heard


@pytest.mark.parametrize("name", ["codex"])
def test_codex_keeps_its_sandbox_and_a_lost_session_starts_afresh(name, model, take, repo):
    model.play(shell(name, "touch inside .git/touched"), hand_off())
    take(session=json.dumps({"client": name, "id": "00000000-0000-4000-8000-000000000000"}), update="Only the news.")
    assert changed(repo) == ["inside"]
    assert not (repo / ".git" / "touched").exists()
    assert "The whole briefing." in model.heard


@each
def test_obeys_the_hook_reaches_mcp_and_leaves_nothing_behind(name, clients, model, take, repo, tmp_path):
    settings = [".codex/config.toml", ".gemini/settings.json", ".claude/settings.json"]
    (clients.home / ".claude/settings.json").write_text('{"disableAllHooks": true}')
    before = [(clients.home / file).read_text() for file in settings]
    (tmp_path / "the hook.py").write_text(HOOK)
    (tmp_path / "server.py").write_text(MCP_SERVER)
    commands = [
        "echo $(pwd) > allowed",
        "touch forbidden",
        "touch crash",
        "setsid sleep 600 >/dev/null 2>&1 & sleep 0.2",
    ]
    edit = write_file(name, "forbidden.py", "x")
    model.play(*map(partial(shell, name), commands), *edit, mcp_call(name, "ping"), hand_off())
    reply = take(
        env={**clients.env, "MOBIUS_TICKET": "the-ticket"},
        hook=[sys.executable, "-IS", str(tmp_path / "the hook.py"), str(tmp_path / "log")],
        mcp=[sys.executable, "-IS", str(tmp_path / "server.py")],
    )
    assert changed(repo) == ["allowed"]
    assert "Not today" in model.heard
    assert "pong from the-ticket" in model.heard
    seen = [json.loads(line) for line in (tmp_path / "log").read_text().splitlines()]
    assert [(client, arguments["command"]) for client, arguments in seen[:4]] == [(name, line) for line in commands]
    assert reply.tool_calls == 2
    assert working_in(repo) == []
    assert [(clients.home / file).read_text() for file in settings] == before


@pytest.mark.parametrize("name", ["claude"])
def test_a_killed_runner_takes_the_clients_shell_with_it(name, clients, model, repo):
    model.play(shell(name, "sh check.sh"))
    (repo / "check.sh").write_text("touch started; sleep 600\n")
    script = (
        "import os, pathlib; from mobius.agents import base, specs; specs.from_spec('claude').take_turn(base.Turn("
        f"ticket='t', cycle=1, seat='a', folder=pathlib.Path({str(repo)!r}), "
        "env=os.environ, prompt='Go', check='sh check.sh'))"
    )
    with subprocess.Popen([sys.executable, "-c", script], env=clients.env) as runner:
        wait_until((repo / "started").exists)
        runner.kill()
    wait_until(lambda: not working_in(repo))


@each
def test_rate_limit_is_a_quota_with_its_reset_time(name, model, take):
    in_20_minutes = time.time() + 1200
    model.play(
        {
            "codex": Fail(429, details={"type": "usage_limit_reached", "resets_at": int(in_20_minutes)}),
            "gemini": Fail(429, "You have exhausted your capacity on this model. Please retry in 1200s."),
        }.get(name, Fail(429, "Try again in 20 minutes.", headers={"retry-after": 1200}))
    )
    failed = failure(take)
    assert failed.kind == "quota"
    assert failed.retry_at == pytest.approx(in_20_minutes, abs=180)


@each
@pytest.mark.parametrize(("status", "kind"), [(401, "unavailable"), (400, "crash")])
def test_api_errors_are_classed_and_keep_their_usage(name, clients, model, take, status, kind):
    model.play(*write_file(name, "a.py", "x = 1\n"), Fail(status, "Computer says no"))
    failed = failure(lambda: take(env={**clients.env, "CLAUDE_CODE_MAX_RETRIES": "0"}))
    assert failed.kind == kind
    assert "Computer says no" in failed.cause
    assert failed.usage.tokens > 0


@pytest.mark.parametrize("name", ["claude", "codex", "gemini"])
def test_prepare_notices_a_billed_key_and_a_missing_login(name, clients, take, monkeypatch):
    clients.become_environment(monkeypatch)
    warnings = []
    from_spec(name).prepare(warnings.append)
    assert len(warnings) == (name != "codex")  # its scripted provider has no subscription to prefer

    for key in ("ANTHROPIC_API_KEY", "MOCK_KEY", "GEMINI_API_KEY"):
        monkeypatch.delenv(key)
    (clients.home / ".gemini/settings.json").write_text('{"privacy": {"usageStatisticsEnabled": false}} // no login')
    assert "isn't logged in" in failure(lambda: take(env=dict(os.environ))).cause
    config = clients.home / ".codex/config.toml"
    config.write_text(config.read_text().replace('env_key = "MOCK_KEY"', "requires_openai_auth = true"))
    assert "isn't logged in" in failure(from_spec(name).prepare, print).cause


@pytest.mark.parametrize("name", ["claude"])
def test_claude_stops_at_this_turns_budget_and_not_the_sessions(name, model, take):
    read = Call("Read", {"file_path": "a.py"})
    model.play(read, read, read, hand_off())
    first = take()
    step = first.usage.cost / 4
    model.play(*[read] * 9)
    failed = failure(lambda: take(session=first.session, update="More.", max_cost=2.5 * step))
    assert failed.kind == "budget"
    assert failed.usage.cost == pytest.approx(3 * step)


@pytest.mark.parametrize("name", ["claude"])
def test_a_turn_that_is_stopped_still_has_its_usage(name, model, take):
    cancelled = threading.Event()
    model.play(Call("Read", {"file_path": "a.py"}), Say("Too late.", delay=600))
    failed = failure(lambda: take(cancelled=cancelled, on_activity=lambda _: cancelled.set()))
    assert (failed.kind, failed.usage.tokens) == ("interrupted", 110)
    assert failed.usage.cost > 0


@each
def test_answers_as_a_model_with_no_tools(name, clients, model, monkeypatch, tmp_path):
    clients.become_environment(monkeypatch)
    (tmp_path / "private").write_text("for my eyes only")
    model.every_request = True
    model.play(shell(name, f"touch {tmp_path}/touched"), structured({"vote": "approve"}))
    answer = from_spec(name).answer(question(prompt=f"Is @{tmp_path}/private so?"))
    assert answer.data == {"vote": "approve"}
    assert answer.model == model.requests[0].get("model", "gemini-2.5-pro")  # Google's API has it in the address
    assert answer.usage.tokens == 220
    assert not (tmp_path / "touched").exists()
    assert "for my eyes only" not in model.heard
    assert shell(name, "").tool not in json.dumps(
        [tool.get("name", tool) for tool in model.requests[0].get("tools", [])]
    )
