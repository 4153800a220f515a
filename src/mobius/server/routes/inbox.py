"""What waits for a person. Only a person's token reaches it."""

from fastapi import APIRouter
from pydantic import BaseModel, Field

from mobius.forge.posts import MAX_BODY
from mobius.inbox.inbox import Inbox, Request
from mobius.remote.desk import Desk
from mobius.server.context import Caller

router = APIRouter(prefix="/api/inbox", tags=["inbox"])


class Requests(BaseModel):
    requests: list[Request]


class Answer(BaseModel):
    text: str = Field(max_length=MAX_BODY)


@router.get("")
def list_requests(desk: Caller) -> Requests:
    desk.grant.require_person()
    return Requests(requests=desk.mobius.inbox.find(project=None if desk.grant.role == "admin" else desk.grant.project))


@router.post("/{id}/approve")
def approve(desk: Caller, id: int) -> Request:
    return _inbox(desk, id).approve(id, desk.grant.name)


@router.post("/{id}/reject")
def reject(desk: Caller, id: int) -> Request:
    return _inbox(desk, id).reject(id, desk.grant.name)


@router.post("/{id}/answer")
def answer(desk: Caller, id: int, answer: Answer) -> Request:
    return _inbox(desk, id).answer(id, answer.text, desk.grant.name)


def _inbox(desk: Desk, id: int) -> Inbox:
    """As seen from the request's own project."""
    desk.grant.require_person()
    request = desk.mobius.inbox.get(id)
    if request.ticket:
        desk.steer(request.ticket)
    return desk.project(request.project).inbox
