"""Verified memory."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel

from mobius.memory.records import Page, Recall
from mobius.server.context import MAX_SEQ, Caller, TicketId, service_of

router = APIRouter(tags=["memory"])

Project = Annotated[str | None, Query(max_length=4096, description="By default the token's, or the server's.")]


class Recalled(BaseModel):
    entries: list[str]


@router.get("/echo")
def echo(request: Request, desk: Caller, q: str, project: Project = None, jurisdiction: str | None = None) -> Recall:
    """As `mobius memory get`. Without a hit, a server that was given agents first puts the question to them."""
    desk.grant.require_person()
    memory, models = desk.project(project).memory, service_of(request).models
    found = memory.get(q, jurisdiction=jurisdiction)
    if found.status == "hit" or not models:
        return found
    memory.ask(q, models, jurisdiction=jurisdiction)
    return memory.get(q, jurisdiction=jurisdiction)


@router.get("/api/recall")
def recall(desk: Caller, ticket_id: TicketId, q: str) -> Recalled:
    """The entries that a briefing of this ticket would show for the question."""
    return Recalled(entries=desk.recall(ticket_id, q))


@router.get("/api/memory/export")
def export(
    desk: Caller,
    after: Annotated[int, Query(ge=0, le=MAX_SEQ)] = 0,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    project: Project = None,
) -> Page:
    """Entries with their receipts, for `mobius memory pull`."""
    desk.grant.require_person()
    return desk.project(project).memory.export(after, limit)
