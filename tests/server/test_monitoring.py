import json
import signal
import subprocess

import httpx2
import pytest
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from prometheus_client.parser import text_string_to_metric_families

from mobius import Mobius
from mobius.forge.access import Access
from mobius.remote.desk import Desk
from tests.support.commands import MOBIUS, eventually
from tests.support.ledgers import add_notes
from tests.support.seats import FIX, Scripted, job, says
from tests.support.servers import served

PRIVATE = "zqxprivate"


@pytest.fixture
def spans():
    """A process can set its provider only once."""
    if not isinstance(trace.get_tracer_provider(), TracerProvider):
        trace.set_tracer_provider(TracerProvider())
    exporter = InMemorySpanExporter()
    trace.get_tracer_provider().add_span_processor(SimpleSpanProcessor(exporter))
    yield exporter.get_finished_spans
    exporter.shutdown()


def test_a_server_is_ready_only_with_the_ledgers_key_and_asking_makes_none(mobius, home):
    with served(mobius) as server:
        token = server.token()
        assert server.call(token, "GET", "/readyz").json() == {"status": "ready"}
        assert not (home / "keys").exists()
        mobius.ledger.files.path(mobius.ledger.key()).unlink()
        answer = server.call(token, "GET", "/readyz")
        assert answer.status_code == 503 and "signing key" in answer.json()["error"]
        assert server.call(None, "GET", "/healthz").status_code == 200


@pytest.mark.postgres
def test_a_server_is_unready_while_its_database_is_away(repo, cluster, postgres_url, monkeypatch):
    monkeypatch.setenv("MOBIUS_DB", postgres_url)
    with Mobius(repo) as mobius, served(mobius) as server:
        token = server.token()
        cluster.stop()
        try:
            assert [server.call(token, "GET", path).status_code for path in ("/readyz", "/healthz")] == [503, 200]
        finally:
            cluster.start()
        assert server.call(token, "GET", "/readyz").status_code == 200


def test_metrics_count_requests_by_route_and_what_the_forge_holds(mobius):
    add_notes(mobius.forge, PRIVATE, "one", "two")
    with served(mobius) as server:
        token = server.token(admin=True)
        for path in f"/api/tickets/{PRIVATE}", f"/api/tickets/{PRIVATE}", "/api/tickets/absent", f"/{PRIVATE}":
            server.call(token, "GET", path)
        server.call(None, "GET", "/api/tickets")
        text = server.call(token, "GET", "/metrics").text
    samples = [sample for family in text_string_to_metric_families(text) for sample in family.samples]
    found = {(sample.name, *(value for _, value in sorted(sample.labels.items()))): sample.value for sample in samples}
    assert found["mobius_request_seconds_count", "GET", "/api/tickets/{ticket_id}", "200"] == 2
    assert found["mobius_request_seconds_count", "GET", "/api/tickets/{ticket_id}", "404"] == 1
    assert found["mobius_request_seconds_count", "GET", "", "401"] == 1
    assert (found["mobius_tickets", "open", ""], found["mobius_posts",], found["mobius_requests_open",]) == (1, 2, 1)
    assert PRIVATE not in text


def test_logs_are_json_lines_with_no_secret_and_no_text(mobius, repo):
    mobius.tickets.create("t", "A goal")
    token = Access(mobius.forge).create("sam", mobius.project.id)
    command = [MOBIUS, "serve", "--port", "0", "--log-requests", "--json"]
    with subprocess.Popen(command, cwd=repo, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            url = json.loads(server.stdout.readline())["url"]
            with httpx2.Client(base_url=url, headers={"Authorization": f"Bearer {token}"}, trust_env=False) as http:
                http.post("/api/posts", json={"ticket_id": "t", "body": PRIVATE})
                http.post("/api/posts", json={"ticket_id": "t", "body": [PRIVATE]})
                http.get("/api/search", params={"ticket_id": "t", "q": PRIVATE})
                http.get(f"/{PRIVATE}", headers={"Authorization": f"Bearer {PRIVATE}"})
                http.post("/mcp", json={"jsonrpc": "2.0", "id": 1, "method": PRIVATE})
        finally:
            server.send_signal(signal.SIGTERM)
        log = server.stderr.read()
    assert PRIVATE not in log and token not in log
    lines = [json.loads(line) for line in log.splitlines() if line.startswith("{")]
    assert [(line["route"], line["status"], line["token"]) for line in lines if "route" in line][:4] == [
        ("/api/posts", 200, "sam"),
        ("/api/posts", 422, "sam"),
        ("/api/search", 200, "sam"),
        ("", 401, None),
    ]


def test_a_crash_is_logged_by_its_place_and_not_its_message(mobius, monkeypatch, caplog, spans):
    monkeypatch.setattr(Desk, "search", lambda self, ticket, q, limit: int(q))
    with served(mobius) as server:
        answer = server.call(server.token(), "GET", "/api/search", params={"ticket_id": "t", "q": PRIVATE})
    assert (answer.status_code, answer.json()["error"]) == (500, "Unexpected ValueError.")
    assert "mobius.server.routes.posts:" in caplog.text and PRIVATE not in caplog.text
    [span] = spans()
    assert not span.status.is_ok and PRIVATE not in span.to_json()


def test_turns_and_requests_have_spans_with_no_text(mobius, spans):
    mobius.tickets.run(job(Scripted("a", says("done", FIX, report=PRIVATE)), Scripted("b", says("done"))))
    assert {"mobius.work", "mobius.commit", "mobius.check"} <= {span.name for span in spans()}
    with served(mobius) as server:
        parent = {"traceparent": f"00-{7:032x}-{9:016x}-01"}
        server.call(server.token(), "GET", "/api/search", parent, params={"ticket_id": "t", "q": PRIVATE})
        [request] = eventually(lambda: [span for span in spans() if span.name == "GET /api/search"])
    assert (request.context.trace_id, request.attributes["http.response.status_code"]) == (7, 200)
    assert not any(PRIVATE in span.to_json() for span in spans())
