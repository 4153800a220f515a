"""What counts as delivered, and as an answer."""

import threading
import time
from types import SimpleNamespace

import pytest

from mobius import Reply
from mobius.hooks.live import waking
from mobius.hooks.live.delivery import Delivery, Offer
from mobius.hooks.live.events import LIMITS, Event
from mobius.hooks.live.keeper import Keeper
from mobius.hooks.live.seats import Seating
from tests.hooks.sessions import hand_off

HEADER = "# Mobius ticket t, cycle 3: you are a, the EXECUTOR; b is the INITIATOR"


def lease(text="Do it.", session=None):
    prompt = SimpleNamespace(prompt=f"{HEADER}\n{text}", update=f"{HEADER}\nNews.", session=session, directive="Do it.")
    return SimpleNamespace(token=7, prompt=prompt, duty=SimpleNamespace(timeout=None))


def offered(client="claude"):
    return Delivery(client=client, session="s", conversation="one", offer=Offer(token=7))


def stop(delivery, text, continued=True):
    event = Event(
        kind="stop", name="Stop", client=delivery.client, session="s", cwd="/", text=text, continued=continued
    )
    delivery.stopped(event)
    return delivery.offer.outcome


@pytest.mark.parametrize(("client", "channel"), [("claude", "context"), ("codex", "block"), ("gemini", "block")])
def test_a_long_turn_arrives_whole_in_pieces_that_each_fit(client, channel):
    lines, delivery, pieces = [f"línea {n} 漢字" for n in range(5000)], offered(client), []
    while not pieces or "`next`" in pieces[-1]:
        pieces.append(delivery.send(lease("\n".join(lines)), channel))
        assert stop(delivery, f"next {len(pieces)}") is None
    assert len(pieces) > 1
    assert all(text.startswith(HEADER) and len(text.encode()) <= getattr(LIMITS[client], channel) for text in pieces)
    assert [line for text in pieces for line in text.splitlines() if line.startswith("línea")] == lines


def test_a_reply_that_did_not_follow_from_the_block_is_no_hand_off():
    delivery = offered()
    first = delivery.send(lease(), "block")
    assert stop(delivery, hand_off(), continued=False) is None
    assert delivery.send(lease(), "block") == first
    assert stop(delivery, hand_off(turn=6)) is None
    assert isinstance(stop(delivery, hand_off(first), continued=False), Reply)


def test_answers_to_the_user_are_never_taken_however_many():
    delivery = offered()
    delivery.send(lease(), "block")
    delivery.used_a_tool()
    for text in "Noon.", 'It answers {"status": "done"}', "Yes.", "No.", "Maybe.":
        delivery.prompted("A question", by_user=True)
        assert stop(delivery, text, continued=False) is None
        assert "still open" in delivery.send(lease(), "block")


def test_plain_text_is_taken_after_one_reminder_and_silence_fails_the_attempt():
    delivery, silent = offered(), offered()
    delivery.send(lease(), "block")
    assert stop(delivery, "All done!") is None
    delivery.send(lease(), "block")
    assert stop(delivery, "All done!").handoff.status == "continue"
    for _ in range(3):
        silent.send(lease(), "block")
        outcome = stop(silent, "")
    assert outcome.cause == "crash"


def test_only_a_session_that_remembers_gets_just_the_news():
    delivery = offered()
    assert "News." in delivery.send(lease(session="one"), "block")
    delivery.forget("two")
    assert "Do it." in delivery.send(lease(session="one"), "block")
    assert "Do it." in offered("gemini").send(lease(session="one"), "block")


@pytest.fixture
def keeper(home, tmp_path):
    """Idle, with a turn to tell of."""
    seating = Seating(home=home, folder=tmp_path, ticket="t", seat="a")
    keeper = Keeper(tmp_path, seating, SimpleNamespace(pending=lease()))
    keeper.delivery.session, keeper.delivery.presence, keeper.delivery.offer = "s", "idle", Offer(token=7)
    return keeper


def test_a_turn_that_is_review_only_or_out_of_time_may_not_edit(keeper):
    keeper.delivery.client, keeper.delivery.in_turn, keeper.courier.lease.review_only = "claude", True, True
    edit = Event(kind="tool", name="PreToolUse", client="claude", session="s", cwd="/", questions=({"path": "a"},))
    assert "review only" in keeper.answer(edit, lambda: True)["refusal"]
    keeper.courier.lease.duty.timeout, keeper.courier.leased_at = 60, time.monotonic() - 61
    assert "time is up" in keeper.answer(edit, lambda: True)["refusal"]


def test_a_wake_that_fails_shows_on_the_ticket(keeper, tmp_path, monkeypatch):
    (tmp_path / "codex").write_text("#!/bin/sh\necho no such thread; exit 1\n")
    (tmp_path / "codex").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    keeper.delivery.client, waker, clock = "codex", waking.Waker(keeper), [time.monotonic()]
    monkeypatch.setattr(waking, "time", SimpleNamespace(monotonic=lambda: clock[0]))
    with keeper.changed:
        for _ in range(waking.TRIES + 1):
            clock[0] += waking.RETRY + 1
            waker.tick()
    failed = keeper.delivery.offer.outcome
    assert (failed.cause, "no such thread" in failed.message) == ("unavailable", True)


def test_a_session_that_has_been_idle_for_days_is_woken_and_again_if_that_is_lost(keeper, monkeypatch):
    keeper.delivery.client, waker, clock, woken = "claude", waking.Waker(keeper), [time.monotonic()], []
    monkeypatch.setattr(waking, "time", SimpleNamespace(monotonic=lambda: clock[0]))
    monkeypatch.setattr(Keeper, "is_bound", True)
    event, asleep = Event(kind="wake", name="Stop", client="claude", session="s", cwd="/"), threading.Event()
    for _ in range(2):
        asleep.clear()
        sleeper = threading.Thread(target=lambda: woken.append(waker.sleep(event, lambda: not asleep.set())))
        sleeper.start()
        asleep.wait()
        with keeper.changed:
            clock[0] += 3 * 86400
            keeper.courier.looked = keeper.courier.asked
            waker.tick()
        sleeper.join()
    assert [answer["say"].partition("\n")[0] for answer in woken] == [HEADER] * 2


def test_the_turns_number_is_proof_even_after_a_compaction():
    delivery = offered()
    told = delivery.send(lease(), "block")
    delivery.forget("two")
    assert stop(delivery, hand_off()) is None
    assert isinstance(stop(delivery, hand_off(told)), Reply)
