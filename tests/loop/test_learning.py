"""What a turn learns goes through memory's phases, and reaches later briefings."""

import pytest

from mobius import Budget
from tests.support import memories
from tests.support.repos import write
from tests.support.seats import FIX, Scripted, job, says

LESSON = {"question": memories.QUESTION, **memories.answer()}


class Voting(Scripted):
    """A seat that is a sentinel too."""

    def __init__(self, name, *steps):
        super().__init__(name, *steps)
        self.model = memories.Scripted(f"model-{name}")
        self.answer = self.model.answer


@pytest.fixture(autouse=True)
def sources(repo):
    write(repo, memories.PROJECT)


def three_seats(lesson):
    first = says("done", edit=FIX, learned=[lesson], directive="Check which port the server listens on", cost=0.5)
    return [Voting("a", first), Voting("b", says("done", cost=0)), Voting("c", says("done", cost=0))]


def test_a_verified_lesson_reaches_the_next_briefing_and_the_project_once_merged(mobius):
    seats = three_seats(LESSON)
    ticket = mobius.tickets.run(job(*seats))
    assert "ECHO_" in seats[1].turns[0].prompt
    assert ticket.cost > 0.5
    assert mobius.memory.get(memories.QUESTION).status == "miss"
    mobius.tickets.merge()
    assert mobius.memory.get(memories.QUESTION).entry.answer == "8080"
    assert mobius.audit().records > 0


def test_brief_shows_the_memory_that_the_next_turn_gets(mobius, cli, repo):
    mobius.tickets.run(job(*three_seats(LESSON), budget=Budget(cycles=1)))
    assert "ECHO_" in cli("brief", cwd=repo).out


def test_a_lesson_with_an_invented_quote_is_not_kept(mobius):
    seats = three_seats(LESSON | {"citations": [{"source": "settings.py", "quote": "PORT = 9090  # always"}]})
    mobius.tickets.run(job(*seats))
    mobius.tickets.merge()
    assert ("ECHO_" in seats[1].turns[0].prompt, mobius.memory.list()) == (False, [])


def test_no_sentinel_is_paid_once_the_budget_is_spent(mobius):
    seats = three_seats(LESSON)
    ticket = mobius.tickets.run(job(*seats, budget=Budget(cost=0.5)))
    assert (ticket.reason, ticket.cost, [seat.model.asked for seat in seats]) == ("budget", 0.5, [[], [], []])
