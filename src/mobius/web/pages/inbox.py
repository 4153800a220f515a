"""What waits for a person, each with its evidence."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from mobius.api import Mobius
from mobius.forge import events as e
from mobius.inbox.inbox import Request
from mobius.memory.browsing import draft_behind
from mobius.memory.records import Draft
from mobius.web.visit import Fields, Number, Visit, notice

SHOWN = 100

router = APIRouter(prefix="/inbox")


class Matter(NamedTuple):
    request: Request
    gate: e.Gate | None
    draft: Draft | None


def matters(mobius: Mobius, requests: Iterable[Request]) -> list[Matter]:
    def of(request: Request) -> Matter:
        post = mobius.threads.read(request.ticket, request.seq) if request.ticket and request.seq else None
        gate = post.read(e.Gate) if post and post.kind == e.Gate.kind else None
        return Matter(request, gate, draft_behind(mobius.database, request.id) if request.kind == "knowledge" else None)

    return [of(request) for request in list(requests)[:SHOWN]]


@router.get("")
def inbox(visit: Visit) -> HTMLResponse:
    return visit.page("inbox.html", matters=matters(visit.mobius, visit.mobius.inbox.find()))


@router.post("/{id}/{choice}")
def decide(visit: Visit, id: Number, choice: Literal["approve", "reject", "answer"], fields: Fields) -> HTMLResponse:
    inbox = visit.mobius.inbox
    if choice == "answer":
        request = inbox.answer(id, fields.get("text", ""))
    else:
        request = inbox.approve(id) if choice == "approve" else inbox.reject(id)
    ticket = visit.mobius.tickets.get(request.ticket) if request.ticket and request.kind != "knowledge" else None
    return notice(f"Request {request.id} is {request.state}.", ticket)
