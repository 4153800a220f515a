"""What operators watch: readiness, metrics, logs and spans.

A request is described only by its route's pattern, method, status and time, and by its token's name. Its path, query,
headers and body can hold secrets or what people wrote, and so can an exception's message.
"""

import json
import logging
import time
import traceback
from collections.abc import Iterator
from http import HTTPMethod

from fastapi import APIRouter, FastAPI, Request
from opentelemetry import propagate, trace
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, CollectorRegistry, Gauge, Histogram, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.process_collector import ProcessCollector
from prometheus_client.registry import Collector
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mobius.errors import MobiusError
from mobius.forge.census import census
from mobius.server.context import Caller, Service, service_of
from mobius.store.database import Database, StorageError
from mobius.text import timestamp

BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30, 300)

router = APIRouter(tags=["server"])
_log = logging.getLogger("mobius.requests")
_tracer = trace.get_tracer("mobius")


def monitor(app: FastAPI, service: Service) -> None:
    """Call it after adding the other middleware, so that a refused request is counted too."""
    registry = app.state.metrics = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(_Forge(service.mobius.database))
    app.add_middleware(_Observed, registry=registry)
    app.include_router(router)


@router.get("/readyz")
def ready(request: Request) -> dict[str, str]:
    """503 unless this server reaches the database and holds the ledger's key."""
    try:
        service_of(request).mobius.ledger.require_key()
    except MobiusError as error:
        raise StorageError(error.cause, error.fix) from None
    return {"status": "ready"}


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def metrics(request: Request, desk: Caller) -> Response:
    """In Prometheus's text format."""
    desk.grant.require_person()
    return Response(generate_latest(request.app.state.metrics), media_type=CONTENT_TYPE_PLAIN_0_0_4)


def log_as_json(requests: bool) -> None:
    """For a process that only serves. Failed requests are always logged, and with `requests` the others too."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Json())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    _log.setLevel(logging.INFO if requests else logging.WARNING)


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {"time": timestamp(), "level": record.levelname.lower(), "logger": record.name}
        # A library's message may quote a request, so only its place is told.
        line |= getattr(record, "fields", {"at": f"{record.module}:{record.lineno}"})
        if record.exc_info and record.exc_info[1]:
            line |= _described(record.exc_info[1])
        return json.dumps(line)


def _described(error: BaseException) -> dict[str, str]:
    frames = (f"{frame.f_globals.get('__name__')}:{line}" for frame, line in traceback.walk_tb(error.__traceback__))
    return {"error": type(error).__name__, "stack": " ".join(frames)}


class _Forge(Collector):
    def __init__(self, database: Database) -> None:
        self._database = database

    def collect(self) -> Iterator[Metric]:
        counted = census(self._database)
        tickets = GaugeMetricFamily("mobius_tickets", "Tickets in the Forge.", labels=["phase", "waits_for"])
        for labels, count in counted.tickets.items():
            tickets.add_metric(labels, count)
        yield tickets
        yield GaugeMetricFamily("mobius_posts", "Posts in the Forge.", counted.posts)
        yield GaugeMetricFamily("mobius_inbox_open", "Requests that wait for a person.", counted.open_requests)


class _Observed:
    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        self._open = Gauge("mobius_requests_open", "Requests under way, waiting ones included.", registry=registry)
        labels = ["method", "route", "status"]
        self._seconds = Histogram("mobius_request_seconds", "Requests.", labels, registry=registry, buckets=BUCKETS)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        status, failure, start = 0, {}, time.perf_counter()

        async def noting(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        parent = {name.decode(): value.decode("latin-1") for name, value in scope["headers"] if name == b"traceparent"}
        span = _tracer.start_span("request", propagate.extract(parent) if parent else None, trace.SpanKind.SERVER)
        with trace.use_span(span, end_on_exit=True, record_exception=False, set_status_on_exception=False):
            self._open.inc()
            try:
                await self._app(scope, receive, noting)
            except Exception as error:
                failure = _described(error)
                if not status:
                    told = {"error": f"Unexpected {failure['error']}.", "fix": "Report it, with the server's log."}
                    await JSONResponse(told, 500)(scope, receive, noting)
            finally:
                self._open.dec()
                self._record(scope, span, status, time.perf_counter() - start, failure)

    def _record(self, scope: Scope, span: trace.Span, status: int, seconds: float, failure: dict[str, str]) -> None:
        method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "OTHER"
        route, failed = getattr(scope.get("route"), "path", ""), bool(failure) or status >= 500
        self._seconds.labels(method, route, status).observe(seconds)
        if span.is_recording():
            span.update_name(f"{method} {route}".strip())
            span.set_attributes(
                {"http.request.method": method, "http.route": route, "http.response.status_code": status}
            )
            span.set_status(trace.StatusCode.ERROR if failed else trace.StatusCode.UNSET)
        if failed or _log.isEnabledFor(logging.INFO):
            caller = getattr(scope.get("auth"), "label", None)
            fields = {"method": method, "route": route, "status": status, "seconds": round(seconds, 4), "token": caller}
            _log.log(
                logging.ERROR if failed else logging.INFO, "%s", fields | failure, extra={"fields": fields | failure}
            )
