import json
import os
import shlex
import sys

import pytest

from mobius.agents.specs import from_spec
from tests.support.agent_calls import failure, question, turn
from tests.support.clients import Clients, hand_off, shell, write_file
from tests.support.repos import git, make_repo

pytest.importorskip("acp")

# Asks leave for each tool call in its argument, and reports the answers.
AGENT = """
import json, sys
def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)
def hear():
    return json.loads(sys.stdin.readline())
def update(**update):
    send(method="session/update", params={"sessionId": "s", "update": update})
send(id=hear()["id"], result={"protocolVersion": 1})
send(id=hear()["id"], result={"sessionId": "s"})
prompt, script, answers = hear(), json.loads(sys.argv[1]), []
if "code" in script:
    send(id=prompt["id"], error=script)
    sys.stdin.read()
options = [{"optionId": kind, "name": kind, "kind": kind} for kind in ("allow_always", "allow_once", "reject_once")]
for n, call in enumerate(script):
    update(sessionUpdate="tool_call", toolCallId=str(n), title="A tool", **call)
    request = {"sessionId": "s", "toolCall": {"toolCallId": str(n)}, "options": options}
    send(id=n, method="session/request_permission", params=request)
    answers.append(hear()["result"]["outcome"]["optionId"])
update(sessionUpdate="usage_update", used=1, size=9, cost={"amount": 0.5, "currency": "USD"})
text = json.dumps({"status": "done", "decisions": answers})
for piece in (text[:9], text[9:]):
    update(sessionUpdate="agent_message_chunk", content={"type": "text", "text": piece})
send(id=prompt["id"], result={"stopReason": "end_turn"})
sys.stdin.read()
"""
YES, NO = "allow_once", "reject_once"


def agent(script):
    return from_spec("acp:" + shlex.join([sys.executable, "-IS", "-c", AGENT, json.dumps(script)]))


def run(command):
    return {"kind": "execute", "rawInput": {"command": command}}


def edit(*paths):
    return {"kind": "edit", "locations": [{"path": path} for path in paths]}


def test_by_default_it_may_edit_and_run_only_the_check(tmp_path):
    calls = [run("make test"), run(["bash", "-lc", "make test"]), edit("a.py"), {"kind": "read"}]
    refused = [run("make test; ls"), edit("../a.py"), edit(".git/config"), edit(), {"kind": "switch_mode"}]
    reply = agent(calls + refused).take_turn(turn(tmp_path, check="make test"))
    assert reply.handoff.decisions == (YES,) * 4 + (NO,) * 5
    assert (reply.handoff.status, reply.usage.cost) == ("done", 0.5)


def test_the_gate_decides_unless_the_turn_is_read_only(tmp_path):
    asking = agent([run("ls"), run("bad"), edit("a.py"), edit("a.py", "bad")])
    gate = dict.fromkeys(("may_run", "may_edit"), lambda text: "No." if text.endswith("bad") else None)
    assert asking.take_turn(turn(tmp_path, **gate)).handoff.decisions == (YES, NO, YES, NO)
    assert asking.take_turn(turn(tmp_path, read_only=True, **gate)).handoff.decisions == (NO,) * 4


def test_as_a_model_it_gets_no_tool():
    assert agent([{"kind": "read"}]).answer(question()).data["decisions"] == [NO]


@pytest.mark.parametrize(("code", "kind"), [(-32000, "unavailable"), (429, "quota"), (-32603, "crash")])
def test_errors_are_classed(tmp_path, code, kind):
    assert failure(agent({"code": code, "message": "No"}).take_turn, turn(tmp_path)).kind == kind


@pytest.mark.parametrize(
    ("command", "timeout", "kind"),
    [("no-such-program", 60, "unavailable"), ("echo garbage", 60, "crash"), ("sleep 600", 0.2, "timeout")],
)
def test_a_program_that_is_no_agent(tmp_path, command, timeout, kind):
    assert failure(from_spec(f"acp:{command}").take_turn, turn(tmp_path, timeout=timeout)).kind == kind


@pytest.mark.clients
def test_gemini_over_acp(tmp_path):
    repo = make_repo(tmp_path / "repo", {})
    asked = []
    with Clients(tmp_path / "clients", trusted=[repo]) as clients:
        commands = [shell("gemini", "touch checked"), shell("gemini", "touch other")]
        clients.models["gemini"].play(*write_file("gemini", "a.py", "x\n"), *commands, hand_off("done"))
        given = turn(repo, env=clients.env, check="touch checked", may_edit=asked.append)
        assert from_spec("acp:gemini --acp").take_turn(given).handoff.status == "done"
    assert git(repo, "status", "--porcelain").splitlines() == ["?? a.py", "?? checked"]
    assert asked == [os.fspath(repo / "a.py")]
