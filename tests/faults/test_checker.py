"""The checker, on a small history with one thing wrong at a time."""

import pytest

from faults.checker import check
from faults.history import Event, History, Order, Post, Sighting


def turn(seq, cycle, seat):
    return Post(seq, "turn", seat, {"cycle": cycle, "executor": seat, "usage": {"cost": 0.25}}, f"Run r{cycle}")


def run(at, cycle, seat, name, status):
    return [Event(at, "start", "t", seat, cycle, name), Event(at + 1, "end", "t", seat, cycle, name, status)]


@pytest.fixture
def history():
    notes = [Sighting("notes", 1, "one"), Sighting("notes", 2, "two")]
    return History(
        orders=[Order("t", "honest", "", max_cycles=3, max_cost=0.6)],
        threads={
            "t": [turn(1, 1, "a"), turn(2, 2, "b"), turn(3, 3, "a"), Post(4, "done", "mobius", {}, "")],
            "notes": [Post(note.seq, "note", "you", {}, note.body) for note in notes],
        },
        diary=[*run(10, 1, "a", "r1", "continue"), *run(20, 2, "b", "r2", "done"), *run(30, 3, "a", "r3", "done")],
        acknowledged={"writer": list(notes)},
        read=list(notes),
        files={"t": {"app.txt": "fixed\n", "work.txt": "r1\n"}},
    )


def insert(history, place, *events):
    history.diary[place:place] = events


WRONG = {
    "a lost post": ("posts", lambda h: h.threads["notes"].pop()),
    "a doubled post": ("posts", lambda h: h.threads["notes"].append(Post(3, "note", "you", {}, "two"))),
    "posts out of order": ("posts", lambda h: h.acknowledged["writer"].reverse()),
    "a reader misses one": ("posts", lambda h: h.read.pop(0)),
    "a doubled turn": ("one executor", lambda h: h.threads["t"].append(turn(5, 3, "a"))),
    "the wrong seat": ("one executor", lambda h: insert(h, 0, Event(1, "start", "t", "b", 1, "x"))),
    "two at once": ("one executor", lambda h: insert(h, 1, Event(10, "start", "t", "a", 1, "x"))),
    "a recorded turn runs again": ("paid once", lambda h: insert(h, 2, Event(12, "start", "t", "a", 1, "x"))),
    "an ended turn runs again": ("paid once", lambda h: insert(h, 0, *run(1, 1, "a", "x", "continue"))),
    "a kill long after the end": (
        "paid once",
        lambda h: insert(h, 0, *run(1, 1, "a", "x", "continue"), Event(8, "kill", "t", "a")),
    ),
    "done over a failed check": ("no false done", lambda h: h.files["t"].update({"app.txt": "broken\n"})),
    "done on one seat's word": ("no false done", lambda h: h.diary.__setitem__(3, h.diary[3]._replace(status="-"))),
    "a cycle too many": ("budget", lambda h: h.orders.__setitem__(0, h.orders[0]._replace(max_cycles=2))),
    "a turn with no money left": ("budget", lambda h: h.orders.__setitem__(0, h.orders[0]._replace(max_cost=0.5))),
    "a lost edit": ("work kept", lambda h: h.files["t"].update({"work.txt": ""})),
    "no end": ("finishes", lambda h: h.threads["t"].pop()),
    "a traceback": ("no crash", lambda h: h.output.update(runner="error: Unexpected KeyError: 1\n")),
    "a failed audit": ("audit", lambda h: h.failed_audits.append("post 1 was altered")),
}


def test_a_sound_history_passes_also_with_a_kill_as_a_turn_ended(history):
    assert check(history) == []
    insert(history, 0, *run(1, 1, "a", "x", "continue"), Event(2.1, "kill", "t", "a"))
    assert check(history) == []


@pytest.mark.parametrize("wrong", WRONG)
def test_each_broken_promise_is_named(history, wrong):
    promise, spoil = WRONG[wrong]
    spoil(history)
    assert promise in {violation.promise for violation in check(history)}
