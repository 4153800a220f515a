"""The loop's rules, through the Python API on a real repository."""

import threading
import time

import pytest

from mobius import AgentFailed, Budget, Usage
from mobius.errors import Conflict, MobiusError, NeedsConsent, UsageError
from tests.support.commands import eventually
from tests.support.repos import git
from tests.support.seats import FIX, Scripted, fails, job, says


def posts(mobius, kind):
    return [post.as_json() for post in mobius.tickets.log("t") if post.kind == kind]


def editing(status="continue", **more):
    return lambda turn: says(status, edit={f"file{turn.cycle}.txt": "new\n"} | FIX, **more)(turn)


def test_roles_swap_until_the_check_passes_and_the_other_seat_accepts(mobius, repo):
    ann = Scripted("ann", says(edit={"app.txt": "half\n"}, directive="finish app.txt"), says("done"))
    bob = Scripted("bob", says("done", edit=FIX))
    ticket = mobius.tickets.run(job(ann, bob))
    assert (ticket.state, ticket.cycle, ticket.branch) == ("done", 3, "mobius/t")
    assert [(p["initiator"], p["executor"]) for p in posts(mobius, "turn")] == [
        ("you", "ann"),
        ("ann", "bob"),
        ("bob", "ann"),
    ]
    assert (ann.turns[0].directive, bob.turns[0].directive) == ("Mend the app", "finish app.txt")
    assert (repo / "app.txt").read_text() == "broken\n"
    assert "+fixed" in mobius.tickets.diff()
    assert mobius.tickets.result() == "bob in cycle 2"
    mobius.tickets.merge()
    assert (repo / "app.txt").read_text() == "fixed\n"


def test_the_agents_word_counts_for_nothing_against_the_check(mobius):
    ticket = mobius.tickets.run(job(Scripted("a", says("done")), Scripted("b", says("done"))))
    assert (ticket.state, ticket.check) == ("waiting", "failed")


def test_an_edit_clears_earlier_statuses(mobius):
    a, b = Scripted("a", says("done", edit=FIX), says("done")), Scripted("b", says("done", edit={"more.txt": "x"}))
    assert mobius.tickets.run(job(a, b)).cycle == 3


def test_a_third_seat_that_disagrees_blocks_done(mobius):
    seats = [Scripted("a", says(edit=FIX), says("done")), Scripted("b", says("done")), Scripted("c", says("done"))]
    assert mobius.tickets.run(job(*seats)).cycle == 4


def test_after_three_editing_dones_the_next_turn_only_reviews(mobius, repo):
    a, b = Scripted("a", editing("done")), Scripted("b", editing("done"))
    ticket = mobius.tickets.run(job(a, b))
    assert (ticket.state, ticket.cycle, b.turns[-1].read_only) == ("done", 4, True)
    assert "file4.txt" not in mobius.tickets.diff()
    kept = posts(mobius, "note")[-1]["body"].split()[-1].rstrip(".")
    assert git(repo, "show", f"{kept}:file4.txt") == "new"


def test_done_says_when_no_check_ran_and_nothing_changed(mobius):
    ticket = mobius.tickets.run(
        job(Scripted("a", says("done")), Scripted("b", says("done")), check=None, no_check=True)
    )
    assert ticket.outcome == "a and b accepted the work. No check ran. Nothing changed."


def test_a_read_only_ticket_is_done_when_two_seats_accept_one_report(mobius):
    a = Scripted("a", says("done", report="It is slow.", edit=FIX), says("done", report=""))
    b = Scripted("b", says("done", report="It is fast."))
    ticket = mobius.tickets.run(job(a, b, check=None, read_only=True))
    assert (ticket.state, ticket.cycle, ticket.changed) == ("done", 3, False)
    assert mobius.tickets.result() == "It is fast."


@pytest.mark.parametrize(("answer", "cycles"), [("I accept the report.", 2), ("I agree, but it is the cache.", 3)])
def test_plain_agreement_accepts_a_report_even_over_a_failing_check(mobius, answer, cycles):
    a = Scripted("a", says("done", report="It is the lock."), says("done", report=""))
    ticket = mobius.tickets.run(job(a, Scripted("b", says("done", report=answer)), read_only=True))
    assert (ticket.cycle, "The check failed" in ticket.outcome) == (cycles, True)
    assert mobius.tickets.result() == ("It is the lock." if cycles == 2 else answer)


def test_a_read_only_ticket_with_no_report_is_not_done(mobius):
    seats = [Scripted(name, says("done", report="")) for name in "ab"]
    assert mobius.tickets.run(job(*seats, check=None, read_only=True)).reason == "stall"


def test_a_departed_seats_finding_goes_to_the_inbox(mobius):
    seats = [Scripted("a", says("done", edit=FIX)), Scripted("b", says(findings=["No docs"]))]
    mobius.tickets.run(job(*seats, budget=Budget(cycles=2)))
    ticket = mobius.tickets.resume(agents=[seats[0], Scripted("c", says("done"))], budget=Budget())
    assert (ticket.reason, ticket.cycle, mobius.inbox.find()[0].text) == ("inbox", 4, "No docs")


def test_the_author_cannot_dismiss_a_reviewers_finding(mobius):
    author = Scripted("author", says("done", edit=FIX), says("done", resolved=["F1"]))
    reviewer = Scripted("reviewer", says(findings=["No docs"]), says())
    ticket = mobius.tickets.run(job(author, reviewer, budget=Budget(cycles=4)))
    assert [(found.id, found.raiser, found.text) for found in ticket.findings] == [("F1", "reviewer", "No docs")]
    assert "No docs" in author.turns[1].prompt


def test_a_closed_finding_does_not_come_back(mobius):
    reviewer = Scripted(
        "reviewer", says(findings=["No docs"]), says(resolved=["f1"]), says("done", findings=["no docs."])
    )
    ticket = mobius.tickets.run(job(Scripted("author", says("done", edit=FIX)), reviewer))
    assert (ticket.state, len(posts(mobius, "finding"))) == ("done", 1)


def test_a_finding_raised_with_done_stays_open_until_the_user_closes_it(mobius):
    a, b = Scripted("a", says("done", edit=FIX)), Scripted("b", says("done", findings=["A leak"]))
    assert mobius.tickets.run(job(a, b, budget=Budget(cycles=2))).reason == "budget"
    assert mobius.tickets.close_finding("t", "f1").state == "done"


def test_there_is_a_cycle_limit_by_default_and_resume_raises_it(mobius):
    seats = [Scripted("a", editing()), Scripted("b", editing())]
    ticket = mobius.tickets.run(job(*seats))
    assert (ticket.reason, ticket.cycle) == ("budget", 20)
    assert mobius.tickets.resume(agents=seats).cycle == 20
    assert mobius.tickets.resume(agents=seats, budget=Budget(cycles=22)).cycle == 22


def test_cost_passes_its_limit_by_one_turn_at_most_and_that_is_shown(mobius):
    a, b = Scripted("a", editing(cost=0.4)), Scripted("b", editing(cost=0.4))
    ticket = mobius.tickets.run(job(a, b, budget=Budget(cost=1)))
    assert (ticket.reason, ticket.cycle, ticket.cost) == ("budget", 3, 1.2)
    assert a.turns[1].max_cost == pytest.approx(0.2)
    assert "$0.20 over" in ticket.outcome


def test_unknown_cost_is_not_zero(mobius):
    ticket = mobius.tickets.run(job(Scripted("a", says("done", edit=FIX, cost=0.5)), Scripted("b", says("done"))))
    assert (ticket.cost, ticket.known_cost) == (None, 0.5)


def test_a_cost_limit_needs_seats_that_report_against_it(mobius):
    with pytest.raises(UsageError, match="doesn't report its cost"):
        mobius.tickets.open(job("cmd:true", "cmd:true", budget=Budget(cost=1)))
    assert mobius.tickets.open(job("cmd:true", "cmd:true", budget=Budget(cost=1, tokens=1000))).cycle == 0


def test_a_turn_is_cut_to_the_time_that_remains_and_is_no_failed_attempt(mobius):
    ticket = mobius.tickets.run(job("cmd:echo half > app.txt; sleep 60", "cmd:true", budget=Budget(seconds=1.5)))
    assert (ticket.reason, ticket.cycle) == ("budget", 0)
    assert [post["cause"] for post in posts(mobius, "failure")] == ["budget"]
    assert "+half" in mobius.tickets.diff()


def test_a_rate_limit_is_waited_out_without_a_cycle_or_the_partner(mobius):
    a = Scripted("a", lambda turn: fails("quota", retry_at=time.time() + 0.3)(turn), says("done", edit=FIX))
    b = Scripted("b", says("done"))
    ticket = mobius.tickets.run(job(a, b))
    assert (ticket.state, ticket.cycle, len(b.turns)) == ("done", 2, 1)
    assert [post["reason"] for post in posts(mobius, "wait")] == ["quota"]


def test_a_rate_limit_with_no_time_is_tried_again_in_15_minutes(mobius):
    cancelled = threading.Event()
    seats = [Scripted("a", fails("quota")), Scripted("b", says())]
    runner = threading.Thread(target=lambda: mobius.tickets.run(job(*seats), cancelled=cancelled))
    runner.start()
    until = eventually(lambda: mobius.forge.exists("t") and mobius.tickets.get("t").until)
    assert runner.is_alive()
    cancelled.set()
    runner.join()
    assert mobius.tickets.get("t").next == "mobius resume t"
    assert until - time.time() == pytest.approx(900, abs=60)


def test_what_a_turn_spent_before_a_rate_limit_is_charged_once(mobius):
    def limited(turn):
        fails("quota", retry_at=time.time() + 0.1, usage=Usage(tokens=700))(turn)

    a = Scripted("a", says(session="totals so far"), limited, says("done"))
    assert mobius.tickets.run(job(a, Scripted("b", says("done", edit=FIX)))).tokens == 700
    assert [turn.session for turn in a.turns] == [None, "totals so far", None]


def test_a_crash_keeps_partial_work_and_spends_cost_but_no_cycle(mobius):
    a = Scripted("a", fails(edit=FIX, usage=Usage(cost=0.25)), says("done", cost=0))
    ticket = mobius.tickets.run(job(a, Scripted("b", says("done", cost=0))))
    assert (ticket.state, ticket.cycle, ticket.cost) == ("done", 2, 0.25)


def test_after_three_attempts_the_next_seat_takes_over(mobius):
    a = Scripted("a", fails())
    ticket = mobius.tickets.run(job(a, Scripted("b", says("done", edit=FIX)), Scripted("c", says("done"))))
    assert (ticket.state, len(a.turns)) == ("done", 3)


def test_a_lone_survivor_cannot_accept_its_own_work(mobius):
    a = Scripted("a", says("done", edit=FIX))
    ticket = mobius.tickets.run(job(a, Scripted("b", lambda turn: 1 / 0)))
    assert (ticket.reason, len(a.turns)) == ("failed", 1)
    assert mobius.tickets.resume(agents=[a, Scripted("c", says("done"))]).state == "done"


def test_the_ticket_waits_when_every_seat_fails(mobius):
    ticket = mobius.tickets.run(job(Scripted("a", fails()), Scripted("b", fails("timeout"))))
    assert (ticket.reason, ticket.cycle, len(posts(mobius, "failure"))) == ("failed", 0, 6)


def test_a_logged_out_client_is_found_before_cycle_1(mobius):
    class LoggedOut(Scripted):
        def prepare(self, say):
            raise AgentFailed("unavailable", "b is logged out.", "Log in.")

    a = Scripted("a", says())
    ticket = mobius.tickets.run(job(a, LoggedOut("b")))
    assert (ticket.reason, ticket.outcome, a.turns) == ("failed", "b is logged out.", [])
    assert ticket.next.startswith("Log in.")


def test_a_client_that_logs_out_later_waits_at_once(mobius):
    b = Scripted("b", fails("unavailable"))
    assert mobius.tickets.run(job(Scripted("a", says()), b)).reason == "failed"
    assert (len(b.turns), mobius.forge.state("t").attempts) == (1, 0)


def test_a_blocked_agents_question_goes_to_the_inbox(mobius):
    seats = [Scripted("a", says("blocked", report="Which port?"), says("done")), Scripted("b", says("done", edit=FIX))]
    assert mobius.tickets.run(job(*seats)).reason == "inbox"
    assert mobius.tickets.resume(agents=seats).reason == "inbox"
    [request] = mobius.inbox.find()
    assert "Which port?" in request.text
    mobius.inbox.answer(request.id, "Port 8123")
    assert mobius.tickets.resume(agents=seats).state == "done"
    assert all("Port 8123" in seat.turns[-1].prompt for seat in seats)


def test_agents_that_only_thank_each_other_reflect_once_and_then_wait(mobius):
    a = Scripted("a", says(report="Thank you!", decisions=[]))
    ticket = mobius.tickets.run(job(a, Scripted("b", says(report="No, thank you!"))))
    assert (ticket.reason, ticket.cycle) == ("stall", 5)
    assert ["Reflect first" in turn.prompt for turn in a.turns] == [False, False, True]


def test_five_idle_seats_stall_too(mobius):
    assert mobius.tickets.run(job(*(Scripted(name, says(report="Thanks!")) for name in "abcde"))).reason == "stall"


def test_repeating_one_decision_is_no_progress(mobius):
    seats = [Scripted(name, says(decisions=["Use tabs"])) for name in "ab"]
    assert mobius.tickets.run(job(*seats)).reason == "stall"


def test_undoing_each_others_work_is_a_stall(mobius):
    a, b = Scripted("a", says(edit={"app.txt": "tabs"})), Scripted("b", says(edit={"app.txt": "spaces"}))
    ticket = mobius.tickets.run(job(a, b))
    assert (ticket.reason, ticket.cycle) == ("stall", 5)


def test_a_check_that_passes_and_fails_on_one_tree_is_flaky(mobius, tmp_path):
    flip = f"if test -e {tmp_path}/flag; then rm {tmp_path}/flag; else touch {tmp_path}/flag; false; fi"
    ticket = mobius.tickets.run(job(Scripted("a", says("done")), Scripted("b", says("done")), check=flip))
    assert (ticket.reason, ticket.cycle) == ("flaky", 1)


def test_a_check_that_cannot_run_starts_nothing(mobius, repo):
    a = Scripted("a", says())
    with pytest.raises(MobiusError, match="The check can't run"):
        mobius.tickets.run(job(a, a, check="no-such-program --all"))
    assert (a.turns, mobius.tickets.list(), git(repo, "branch", "--list", "mobius/*")) == ([], [], "")


def test_what_the_check_writes_is_not_the_agents_work(mobius):
    a, b = Scripted("a", says("done", edit=FIX)), Scripted("b", says("done"))
    ticket = mobius.tickets.run(job(a, b, check="date +%N > coverage.out; grep -q fixed app.txt"))
    assert (ticket.cycle, "coverage" in mobius.tickets.diff()) == (2, False)


def test_done_names_an_ignored_source_file_that_the_merge_would_miss(mobius):
    a = Scripted("a", says("done", edit=FIX | {".gitignore": "helper.py\n", "helper.py": "x = 1\n"}))
    assert "helper.py" in mobius.tickets.run(job(a, Scripted("b", says("done")))).outcome


def test_at_dial_1_each_turn_waits_for_approval(mobius):
    seats = [Scripted("a", says("done", edit=FIX)), Scripted("b", says("done"))]
    assert (mobius.tickets.run(job(*seats, dial=1)).reason, seats[0].turns) == ("inbox", [])
    mobius.inbox.approve(mobius.inbox.find()[0].id)
    assert mobius.tickets.resume(agents=seats).cycle == 1
    mobius.tickets.dial("t", 2)
    assert (mobius.inbox.find(), mobius.tickets.resume(agents=seats).state) == ([], "done")


def test_pausing_lets_the_turn_finish_and_starts_no_other(mobius):
    def pausing(turn):
        mobius.tickets.pause("t")
        return says("done", edit=FIX)(turn)

    seats = [Scripted("a", pausing), Scripted("b", says("done"))]
    ticket = mobius.tickets.run(job(*seats, dial=3))
    assert (ticket.reason, ticket.cycle, seats[1].turns) == ("hold", 1, [])
    ticket = mobius.tickets.resume(agents=seats)
    assert (ticket.state, ticket.dial) == ("done", 3)


def test_what_the_user_says_during_the_last_turn_is_read_before_done(mobius):
    def overtaken(turn):
        mobius.tickets.say("t", "Also keep the header")
        return says("done")(turn)

    a = Scripted("a", says("done", edit=FIX))
    assert mobius.tickets.run(job(a, Scripted("b", overtaken))).cycle == 3
    assert "Also keep the header" in a.turns[1].prompt


def test_a_done_ticket_resumes_when_the_user_says_what_is_left(mobius):
    seats = [Scripted("a", says("done", edit=FIX), says("done", edit={"docs.txt": "x"})), Scripted("b", says("done"))]
    mobius.tickets.run(job(*seats))
    assert mobius.tickets.resume(agents=seats).cycle == 2
    mobius.tickets.say("t", "The docs are missing")
    ticket = mobius.tickets.resume(agents=seats)
    assert (ticket.state, ticket.cycle) == ("done", 4)


def test_partners_are_told_what_only_one_seat_can_do(mobius):
    a, b = Scripted("a", says("done", edit=FIX)), Scripted("b", says("done"))
    mobius.tickets.run(job(a, b, can={"b": "deploy to staging"}))
    assert "Only b can: deploy to staging" in a.turns[0].prompt


def test_a_resumed_session_is_given_only_what_is_new(mobius):
    a = Scripted("a", says(session="s1"), says("done"))
    mobius.tickets.run(job(a, Scripted("b", says("done", edit=FIX, directive="Look at app.txt"))))
    assert (a.turns[0].update, a.turns[1].session) == (None, "s1")
    assert "Look at app.txt" in a.turns[1].update
    assert len(a.turns[1].update) < len(a.turns[1].prompt)


def test_secrets_reach_neither_the_thread_nor_the_ticket_id(mobius, home):
    key = "ghp_" + "a1B2" * 9
    agent = f'cmd:echo fixed > app.txt; echo \'{{"status": "done", "report": "used {key}"}}\''
    ticket = mobius.tickets.run(job(agent, agent, goal=f"Use {key}", check=f"TOKEN={key} true", ticket=None))
    assert (ticket.state, ticket.id) == ("done", "use")
    assert not any(key in str(post) for post in mobius.tickets.log())


def test_unfinished_or_unmerged_work_is_merged_or_removed_only_with_consent(mobius, repo):
    mobius.tickets.run(job(Scripted("a", says(edit=FIX)), Scripted("b", says()), budget=Budget(cycles=1)))
    assert mobius.tickets.stop().state == "stopped"
    for act in (mobius.tickets.merge, mobius.tickets.clean):
        with pytest.raises(NeedsConsent):
            act()
    mobius.tickets.merge(force=True)
    mobius.tickets.clean()
    assert ((repo / "app.txt").read_text(), git(repo, "branch", "--list", "mobius/*")) == ("fixed\n", "")
    with pytest.raises(Conflict, match="no workspace"):
        mobius.tickets.resume()


def test_storage_grows_in_step_with_the_thread(mobius):
    seats = [Scripted("a", editing()), Scripted("b", editing())]

    def state_size(cycles):
        mobius.tickets.resume(agents=seats, budget=Budget(cycles=cycles))
        return len(mobius.forge.state("t").model_dump_json())

    mobius.tickets.open(job(*seats, check=None, no_check=True))
    assert state_size(42) * 1.05 > state_size(64)
