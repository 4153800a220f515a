import subprocess
import sys

import pytest

from mobius.agents.base import AgentFailed, Lesson
from mobius.agents.specs import model_from_spec
from tests.support.memories import BOTH, LISTENS, PROJECT, QUESTION, Scripted, answer, calls, models
from tests.support.repos import write


def lesson(question=QUESTION, text="8080", citations=BOTH):
    return Lesson(question=question, **answer(text, citations))


@pytest.fixture
def learn(memory, repo):
    def run(*lessons, sentinels=None, author=None, ticket="t1", **limits):
        author = ("me", author or model_from_spec("cmd:false"))
        sentinels = models(2) if sentinels is None else sentinels
        return memory.learn(lessons, author=author, sentinels=sentinels, folder=repo, ticket=ticket, **limits)

    return run


@pytest.fixture
def briefing(memory, repo):
    return lambda ticket, query="change the server's port": memory.for_briefing(str(repo), ticket, repo, query)


def test_a_lesson_stays_with_its_ticket_until_that_is_merged(memory, learn, briefing):
    learned = learn(lesson())

    [result] = learned.results
    assert (result.status, learned.usage.cost) == ("verified", 0.02)
    assert briefing("t1") == [f"{QUESTION} → 8080 ({result.echo_id}; docs/guide.md:3, settings.py:2)"]
    assert (briefing("t2"), memory.get(QUESTION).status, memory.export().records) == ([], "miss", ())
    memory.merged("t1")
    assert (briefing("t2"), memory.get(QUESTION).status) == (briefing("t1"), "hit")


def test_a_lesson_replaces_the_projects_entry_only_when_merged(memory, repo, tmp_path):
    old = memory.ask(QUESTION, models()).echo_id
    write(workspace := tmp_path / "workspace", {name: text.replace("8080", "9090") for name, text in PROJECT.items()})
    assert memory.for_briefing(str(repo), "t1", workspace, "port") == []

    new = lesson(text="9090", citations=[("docs/guide.md", "port 9090"), ("settings.py", "PORT = 9090")])
    memory.learn([new], author=("me", Scripted("mine")), sentinels=models(2), folder=workspace, ticket="t1")

    assert "→ 9090" in memory.for_briefing(str(repo), "t1", workspace, "port")[0]
    assert memory.get(QUESTION).answer == "8080"
    memory.merged("t1")
    assert memory.show(old).state == "superseded"


@pytest.mark.parametrize("merged_first", [False, True])
def test_with_two_seats_a_person_decides_and_is_asked_once(memory, inbox, learn, briefing, merged_first):
    partner = models(1)
    first, second = learn(lesson(), lesson(), sentinels=partner).results
    assert (first.status, second.request, calls(partner), briefing("t1")) == ("review", first.request, 1, [])
    if merged_first:
        memory.merged("t1")
    inbox.approve(first.request)
    assert (len(briefing("t1")), len(briefing("t2"))) == (1, merged_first)


def test_what_the_user_rejected_is_not_brought_again(inbox, learn):
    inbox.reject(learn(lesson(), sentinels=models(1)).results[0].request)
    assert learn(lesson()).results[0].status == "rejected"


def test_a_seat_that_runs_the_authors_model_is_no_second_opinion(learn):
    author = Scripted("same")
    assert learn(lesson(), author=author, sentinels={"twin": Scripted("same")}).results[0].status == "unverified"
    assert not author.prompts("sentinel")


def test_guesses_and_junk_are_not_stored_and_cost_nothing(memory, learn):
    sentinels = models(2)
    guess = lesson("Why does the test fail?", "A race in the cache.", [])
    invented = lesson("Why does the test fail?", "A race.", [("settings.py", "there is a race")])

    learned = learn(guess, invented, lesson("?"), lesson(text=" "), guess, lesson(), sentinels=sentinels)

    assert [each.status for each in learned.results] == [*["rejected"] * 3, "no_answer", "rejected", "unverified"]
    assert (calls(sentinels), memory.list()) == (0, [])


def test_recalled_text_is_never_stored_again(memory, repo, learn, briefing):
    learn(lesson(text=LISTENS))
    [recalled] = briefing("t1")
    write(repo, {"notes.md": f"{recalled}\n\nAs I recall: {LISTENS}"})
    from_notes = [("notes.md", recalled), ("notes.md", "As I recall")]
    sentinels = models(2)

    learned = learn(
        lesson(text=LISTENS),
        lesson("What do we know of the port?", LISTENS),
        lesson("Where does the server listen?", recalled, from_notes),
        lesson("What is the server's port?", "8080", from_notes),
        sentinels=sentinels,
    )

    assert [(each.status, each.cached) for each in learned.results] == [("verified", True), *[("rejected", False)] * 3]
    assert (calls(sentinels), len(memory.list())) == (0, 1)


def test_lessons_keep_within_the_budget(learn):
    sentinels = models(2)
    other = lesson("Is the port set?", "Yes")
    learned = learn(lesson(), other, sentinels=sentinels, max_cost=0.02)
    assert [each.status for each in learned.results] == ["verified", "unverified"]
    assert [question.max_cost for model in sentinels.values() for question in model.asked] == [0.01, 0.01]
    for limit in ({"max_cost": 0}, {"max_tokens": 10}, {"timeout": 0}):
        assert learn(other, sentinels=sentinels, **limit).usage.cost is None


def test_a_failing_model_raises_nothing(learn):
    broken = AgentFailed("quota", "It is rate limited.")
    assert learn(lesson(), sentinels=models(2, sentinel=broken)).results[0].status == "unverified"
    assert learn(lesson(), author=Scripted("x", broken)).results[0].reason == "It is rate limited."


def test_a_briefing_is_capped(memory, repo, briefing):
    text = "The server listens on port 8080" + ", and on that port" * 50 + "."
    write(repo, {"docs/guide.md": text})
    for number in range(7):
        assert memory.ask(
            QUESTION, models(engine=answer(text, [("docs/guide.md", text), BOTH[1]])), context=f"{number}"
        )
    assert len(memory.list()) == 7
    assert 900 < sum(map(len, briefing("t1"))) <= 3000


def test_empty_memory_imports_nothing_heavy(repo):
    code = """import sys; from mobius.api import Mobius
mobius = Mobius(); before = set(sys.modules)
assert mobius.memory.for_briefing(mobius.project.id, "t", mobius.project.root, "port") == []
print(*sorted({name.split(".")[0] for name in set(sys.modules) - before}))"""
    ran = subprocess.run([sys.executable, "-c", code], cwd=repo, capture_output=True, text=True, check=True)
    assert not {"numpy", "jinja2", "cryptography", "httpx2", "Stemmer"} & set(ran.stdout.split())
