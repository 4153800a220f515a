import pytest

from mobius.forge.thread import Thread
from mobius.loop.briefing.briefing import brief
from mobius.loop.insights.failures import failures
from mobius.loop.insights.insights import insights
from mobius.loop.insights.reversals import reverses
from tests.support.threads import Story


@pytest.fixture
def story(forge):
    return Story(forge)


def of_kind(forge, kind):
    return [insight for insight in insights(forge, "t").insights if insight.kind == kind]


def test_a_healthy_run_shows_only_its_trend(forge, story):
    assert insights(forge, "t").insights == ()
    for number in range(6):
        story.cycle(edits={f"{number}.py": "v1"}, decision=f"Use library{number}")
    assert {insight.kind for insight in insights(forge, "t").insights} == {"trend"}


def test_a_failure_that_comes_back(forge, story):
    first = story.cycle(fails="FAILED t.py::test_bom\nFAILED t.py::test_once")
    stayed = story.cycle("Stripped spaces.", fails="FAILED t.py::test_bom")
    cure = story.cycle("Read it as utf-8-sig.")
    again = story.cycle(fails="FAILED t.py::test_bom")
    [found] = of_kind(forge, "recurring_failure")
    assert found.posts == (first["check"], stayed["turn"], stayed["check"], cure["turn"], cure["check"], again["check"])
    assert all(text in found.text for text in ("test_bom", "came back", "utf-8-sig", "Stripped spaces."))


def test_a_change_undone_and_made_again(forge, story):
    made = story.cycle("Added a lock.", edits={"a.py": "v1", "b.py": "v1"})
    story.cycle(edits={"c.py": "v1"})
    undone = story.cycle(edits={"a.py": "v0", "b.py": "v0"})
    assert "undone change" in brief(forge, "t").text
    again = story.cycle(edits={"a.py": "v1"})
    [found] = of_kind(forge, "undone_change")
    assert found.posts == (made["turn"], made["commit"], undone["commit"])
    assert "a.py, b.py" in found.text
    tried = [insight.posts for insight in of_kind(forge, "already_tried")]
    assert (undone["commit"], again["commit"]) in tried
    assert (made["turn"], undone["commit"]) in tried


def test_a_file_that_churns(forge, story):
    commits = [story.cycle(edits={"hot.py": f"w{n}", f"cold{n}.py": "v1"})["commit"] for n in range(5)]
    [found] = of_kind(forge, "churn")
    assert (found.text, found.posts) == ("hot.py was changed in 5 commits.", tuple(commits))


def test_a_directive_given_before_brings_its_answer(forge, story):
    story.cycle(directive="Try a bigger pool of connections.")
    story.cycle("The pool made no difference.")
    story.cycle(directive="try a bigger  pool of connections")
    [found] = of_kind(forge, "already_tried")
    assert "The pool made no difference." in found.text
    assert found.text.splitlines()[0] in brief(forge, "t").text


def test_a_decision_reversed_by_wording_or_by_number(forge, story):
    texts = ("Use Redis for sessions", "Indent with tabs", "Use SQLite instead of Redis")
    redis, tabs, sqlite = (story.cycle(decision=text)["decision"] for text in texts)
    spaces = story.cycle(decision=f"Four spaces. This reverses #{tabs}, and supersedes #99999.")["decision"]
    assert [found.posts for found in of_kind(forge, "reversed_decision")] == [(tabs, spaces), (redis, sqlite)]


@pytest.mark.parametrize(
    ("earlier", "later", "expected"),
    [
        ("Use pandas to read CSV files", "Do not use pandas", True),
        ("Use pandas to read CSV files", "Replace pandas with the csv module", True),
        ("Keep the cache in Redis", "Switch from Redis to memcached", True),
        ("Don't use threads for uploads", "Use threads for uploads", True),
        ("Use tabs, not spaces", "Use spaces, not tabs", True),
        ("Use tabs, not spaces", "Use tabs, not spaces", False),
        ("Use SQLite instead of Redis", "Never use Redis", False),
        ("Add retries to the uploader", "No retries in the parser", False),
        ("Use pandas to read CSV files", "Use pandas to write reports", False),
    ],
)
def test_reversals(earlier, later, expected):
    assert reverses(later, earlier) is expected


def test_catches_checks_and_cost_by_cycle(forge, story):
    story.cycle(fails="Error", cost=0.25)
    caught = story.cycle(finding="Off by one", cost=0.5)
    story.cycle()
    raised, mended = of_kind(forge, "catches")
    assert raised.text.startswith("bob raised 1 finding on ann's work")
    assert raised.posts == (caught["finding"],)
    assert mended.text.startswith("bob made the check pass 1 time")
    rows = [(row.executor, row.check, row.cost) for row in insights(forge, "t").cycles]
    assert rows == [("ann", "failed", 0.25), ("bob", "passed", 0.5), ("ann", "passed", None)]
    checks, cost = of_kind(forge, "trend")
    assert "failed in cycle 1, passed in cycles 2-3" in checks.text
    assert cost.text == "$0.75 over 2 cycles. The dearest was cycle 2, at $0.50. The cost of 1 more is unknown."


@pytest.mark.parametrize(
    "output",
    [
        "E   assert {n}\nFAILED tests/test_a.py::{name} - assert {n}\n1 failed in 0.{n}s",
        "FAIL: {name} (test_a.Case.{name})\nRan {n} tests\nFAILED (failures={n})",
        "--- FAIL: {name} (0.0{n}s)\nFAIL",
        "test tests::{name} ... FAILED\ntest result: FAILED. {n} passed",
        "  ✕ {name} ({n} ms)",
        "not ok {n} - {name}",
        "src/a.c:{n}:5: error: '{name}' undeclared\nmake: *** [all] Error 1",
        "ValueError: <{name} at 0x7f{n}a> in /tmp/run{n}/x",
        "{name} is wrong",
    ],
)
def test_a_failure_is_known_again_and_told_from_another(output):
    def known(name, n):
        return set(failures(output.format(name=name, n=n)))

    assert known("test_one", 1) == known("test_one", 27)
    assert known("test_one", 1).isdisjoint(known("test_two", 1))


def test_a_turn_reads_no_more_of_a_long_thread(forge, story, monkeypatch):
    read = []

    def counting(real):
        def counted(*args, **options):
            found = real(*args, **options)
            read.append(len(found) if isinstance(found, list) else 1)
            return found

        return counted

    for name in ("post", "posts", "latest"):
        monkeypatch.setattr(Thread, name, counting(getattr(Thread, name)))

    def posts_read_after(cycles):
        with forge.edit("t"):
            for number in range(cycles):
                story.cycle(edits={"a.py": f"w{number % 2}"}, fails="Error: same", decision="Go on")
        brief(forge, "t")
        story.cycle(fails="Error: same")
        read.clear()
        brief(forge, "t")
        return sum(read)

    assert posts_read_after(100) == posts_read_after(400)
