"""The gate inside a ticket. The commands here are only ever put to it as text."""

import json
import subprocess

from mobius import Handoff, Reply
from tests.support.seats import FIX, Scripted, job, says

RESET = "npx prisma migrate reset --force"


def asking(answers, *commands, status="continue"):
    def step(turn):
        answers.extend(turn.may_run(command) for command in commands)
        return says(status, edit=FIX)(turn)

    return step


def test_a_held_action_is_admitted_once_after_approval(mobius):
    answers = []
    seats = [Scripted("a", asking(answers, "ls", RESET, RESET, status="done")), Scripted("b", says("done"))]
    ticket = mobius.tickets.run(job(*seats))
    assert [answer is None for answer in answers] == [True, False, False]
    assert [refused.action for refused in ticket.refused] == [RESET, RESET]
    [request] = mobius.inbox.find()
    mobius.inbox.approve(request.id)
    answers.clear()
    mobius.tickets.resume(agents=seats)
    assert [answer is None for answer in answers] == [True, True, False]
    assert "I approve this action" in seats[0].turns[-1].prompt


def test_a_rejected_action_is_not_asked_again(mobius):
    answers = []
    seats = [Scripted("a", asking(answers, RESET, status="done")), Scripted("b", says("done"))]
    mobius.tickets.run(job(*seats))
    mobius.inbox.reject(mobius.inbox.find()[0].id)
    mobius.tickets.resume(agents=seats)
    assert (answers[-1] is not None, mobius.inbox.find()) == (True, [])


def test_an_agent_cannot_approve_turn_the_dial_or_touch_the_users_checkout(mobius, repo):
    answers = []
    commands = ["mobius inbox approve 1", "mobius dial t 3", f"rm {repo}/app.txt", "git stash clear"]
    mobius.tickets.run(
        job(Scripted("a", asking(answers, *commands, status="done")), Scripted("b", says("done")), dial=3)
    )
    assert all(answers)
    assert not any("mobius " in request.text for request in mobius.inbox.find())


def test_the_hook_asks_the_process_that_holds_the_seat(mobius):
    answers = []

    def hooked(turn):
        for tool, given in (("Write", {"file_path": "app.txt"}), ("Write", {"file_path": "docs/x.md"})):
            payload = {"hook_event_name": "PreToolUse", "cwd": str(turn.folder), "tool_name": tool, "tool_input": given}
            ran = subprocess.run([*turn.hook, "claude"], input=json.dumps(payload), capture_output=True, text=True)
            answers.append(json.loads(ran.stdout))
        return says("done", edit=FIX)(turn).but(tool_calls=1)

    ticket = mobius.tickets.run(job(Scripted("a", hooked), Scripted("b", says("done")), protect=["docs/**"]))
    assert (ticket.state, answers[0]) == ("done", {})
    assert answers[1]["hookSpecificOutput"]["permissionDecision"] == "deny"


def test_a_turn_that_used_tools_and_left_no_gate_record_stops_the_ticket(mobius):
    ungated = Scripted("b", lambda turn: Reply(handoff=Handoff(status="done"), tool_calls=3))
    ticket = mobius.tickets.run(job(Scripted("a", says("done", edit=FIX)), ungated))
    assert (ticket.state, ticket.reason) == ("waiting", "integrity")


def test_a_broken_policy_file_refuses_everything(mobius, home):
    answers = []

    def after_the_break(turn):
        (home / "local_substrate.yaml").write_text("values: [unclosed")
        answers.append(turn.may_run("ls"))
        (home / "local_substrate.yaml").unlink()
        return says("done", edit=FIX)(turn)

    mobius.tickets.run(job(Scripted("a", after_the_break), Scripted("b", says("done"))))
    assert "local_substrate.yaml" in answers[0]
