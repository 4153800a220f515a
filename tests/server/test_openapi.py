"""Schemathesis sends each route generated requests, valid and not, and nothing may answer 5xx."""

import os

import hypothesis
import schemathesis
from schemathesis.checks import not_a_server_error

from mobius.forge import events as e
from mobius.forge.access import digest
from tests.support.servers import open_ticket

EXAMPLES = int(os.environ.get("MOBIUS_TEST_EXAMPLES", 8))


def test_no_request_causes_a_server_error(mobius, server, monkeypatch):
    monkeypatch.setattr("mobius.server.context.MAX_WAIT", 0.01)
    monkeypatch.setattr("mobius.server.guard.BURST", 10**6)
    open_ticket(mobius)
    admin, code = server.token(admin=True), server.access.invite("t", "b")
    server.access.redeem(server.access.find(server.access.invite("t", "a")), digest("seat"))
    schema = schemathesis.openapi.from_dict(server.call(admin, "GET", "/openapi.json").json())
    statuses = set()

    def aim(case):
        """Random text never names a ticket or a lease, and the code behind those is what should be reached."""
        state = mobius.forge.state("t")
        if state.phase != "open" or state.wait or state.executor.name != "a":
            reopen(mobius)
        known = {"ticket_id": "t", "token": mobius.forge.state("t").lease or mobius.turns.claim("t", ["a"]).token}
        for part in case.path_parameters, case.query, case.body:
            if isinstance(part, dict):
                part.update({name: known[name] for name in known.keys() & part.keys()})
                if "project" in part:  # no other folder of this machine
                    part["project"] = mobius.project.id
        if case.path == "/api/events":
            case.query = dict(case.query or {}, wait=0)

    for result in schema.get_all_operations():
        operation = result.ok()
        token = code if "join" in operation.path else "seat" if "seats" in operation.tags else admin
        modes = [operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode]

        @hypothesis.settings(max_examples=EXAMPLES, phases=[hypothesis.Phase.generate])
        @hypothesis.given(case=hypothesis.strategies.one_of(modes))
        def exercise(token, case):
            aim(case)
            response = case.call(base_url=server.url, headers={"Authorization": f"Bearer {token}"})
            statuses.add(response.status_code)
            case.validate_response(response, checks=[not_a_server_error])

        exercise(token)
    assert {200, 404, 422} <= statuses


def reopen(mobius):
    with mobius.forge.edit("t") as thread:
        seats = thread.state.seats
        thread.append(e.Seats(seats=seats if thread.state.executor.name == "a" else seats[::-1]), e.USER)
        thread.append(e.Budget(cycles=None, seconds=None), e.USER)
        thread.append(e.Dial(dial=2), e.USER)
        thread.append(e.Resume(), e.USER)
