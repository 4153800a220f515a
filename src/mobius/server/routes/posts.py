"""Write to a thread, read it, follow it and search it."""

import json
import math
from collections.abc import AsyncIterator
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Header, Query, Request
from pydantic import BaseModel, ConfigDict, Field
from pydantic_core import to_json
from starlette.responses import Response, StreamingResponse

from mobius.errors import MobiusError
from mobius.remote.desk import PostJson
from mobius.remote.waiting import in_thread
from mobius.server import context
from mobius.server.context import MAX_SEQ, After, Caller, TicketId, Wait, desk_of, service_of, watching

MAX_KEY = 255
KEEP_ALIVE = 15
"""Seconds between the comments of a quiet event stream."""

router = APIRouter(prefix="/api", tags=["posts"])

IdempotencyKey = Annotated[
    str | None,
    Header(max_length=MAX_KEY, description="Repeating a request with the same key answers the first result."),
]


class NewPost(BaseModel):
    ticket_id: str = Field(max_length=64)
    body: str
    pin: bool = Field(default=False, description="A rule that every turn reads. Only a person may pin.")


class Post(BaseModel):
    """Each kind of post adds fields of its own."""

    model_config = ConfigDict(extra="allow")
    ticket_id: str
    seq: int
    kind: str
    author: str
    body: str
    created_at: str


class Posts(BaseModel):
    posts: list[Post]
    more: bool = Field(description="The thread goes on after the last of these.")


class Hits(BaseModel):
    hits: list[Post]


@router.post("/posts", response_model=Post)
async def add_post(request: Request, new: NewPost, idempotency_key: IdempotencyKey = None) -> Response:
    """The author is the token's owner. The answer comes once the post is on disk."""
    post = partial(desk_of(request).post, new.ticket_id, new.body, pin=new.pin, key=idempotency_key)
    return _json(await service_of(request).posting.add(new.ticket_id, post))


@router.get("/posts", response_model=Posts)
async def read_posts(
    request: Request, ticket_id: TicketId, after: After = 0, limit: Annotated[int, Query(ge=1)] = 1000, wait: Wait = 0
) -> Response:
    """Oldest first. With `wait`, the answer is held until there is a post."""
    read = partial(desk_of(request).read, ticket_id, after, limit)
    with watching(request, ticket_id, min(wait, context.MAX_WAIT)) as watch:
        page = await in_thread(read)
        while not page.posts and await watch.changed():
            page = await in_thread(read)
    return _json(page)


@router.get("/events", response_class=StreamingResponse, responses={200: {"content": {"text/event-stream": {}}}})
async def follow_posts(
    request: Request,
    ticket_id: TicketId,
    after: After = 0,
    wait: Annotated[float | None, Query(ge=0, allow_inf_nan=False, description="End after this many seconds.")] = None,
    last_event_id: Annotated[int | None, Header(ge=0, le=MAX_SEQ)] = None,
) -> Response:
    """Server-sent events, a post each, whose id is its seq. `Last-Event-ID` takes the place of `after`."""
    await in_thread(desk_of(request).reach, ticket_id)
    events = _events(request, ticket_id, after if last_event_id is None else last_event_id, wait)
    return StreamingResponse(events, media_type="text/event-stream", headers={"Cache-Control": "no-store"})


@router.get("/search", response_model=Hits)
def search(desk: Caller, ticket_id: TicketId, q: str, limit: Annotated[int, Query(ge=1)] = 10) -> Response:
    """Best first."""
    return _json({"hits": desk.search(ticket_id, q, limit)})


async def _events(request: Request, ticket: str, after: int, seconds: float | None) -> AsyncIterator[bytes]:
    desk = desk_of(request)
    with watching(request, ticket, math.inf if seconds is None else seconds) as watch:
        try:
            while True:
                page = await in_thread(desk.read, ticket, after)
                yield b"".join(map(_event, page.posts)) or b":\n\n"
                after += len(page.posts)
                if not await watch.changed(0 if page.more else KEEP_ALIVE):
                    return
        except MobiusError as error:
            yield f"event: error\ndata: {json.dumps({'error': error.cause, 'fix': error.fix})}\n\n".encode()


def _event(post: PostJson) -> bytes:
    return b"id: %d\ndata: %b\n\n" % (post["seq"], to_json(post))


def _json(value: object) -> Response:
    """What comes from the store needs no second validation."""
    return Response(to_json(value), media_type="application/json")
