"""Tell an open page what changed, as server-sent events.

An event's id is the last post that it accounts for, and each entry is sent whole under a name of its own. So a page
that asks again from its last id misses nothing, and one that hears something twice shows it once.
"""

import asyncio
import json
from collections.abc import AsyncIterator

from fastapi import APIRouter
from fastapi.responses import HTMLResponse, StreamingResponse

from mobius.forge.access import Unauthorized
from mobius.forge.forge import ANY_TICKET
from mobius.inbox.inbox import INBOX
from mobius.loop import timeline
from mobius.remote.waiting import in_thread
from mobius.web.guard import admit
from mobius.web.rendering import render
from mobius.web.visit import Seq, SignedIn, Visit

BATCH = 100
"""Entries in one event."""
LOOK_EVERY = 15
"""Seconds. A runner that dies leaves no post, and a connection that says nothing looks dead."""
BREATH = 0.02
"""Seconds between events, so that a burst of posts is drawn once."""

router = APIRouter()


@router.get("/live")
def live(visit: Visit, ticket: str = "", after: Seq = 0) -> StreamingResponse:
    if ticket:
        visit.mobius.tickets.resolve(ticket)
    events = _events(visit, ticket, after)
    return StreamingResponse(events, media_type="text/event-stream", headers={"X-Accel-Buffering": "no"})


@router.get("/frame")
def frame(visit: Visit) -> HTMLResponse:
    """What changes around a page that itself stays as it is."""
    return visit.page("page.html", section=visit.request.query_params.get("section"))


async def _events(visit: SignedIn, ticket: str, after: int) -> AsyncIterator[str]:
    waiters = visit.console.waiters
    with waiters.listening(f"ticket:{ticket}" if ticket else ANY_TICKET, INBOX) as bell:
        while not waiters.stopping:
            try:
                entries, after, more = await in_thread(_news, visit, ticket, after)
            except Unauthorized:
                yield "event: signed-out\ndata: {}\n\n"
                return
            yield f"id: {after}\ndata: {json.dumps(entries)}\n\n"
            if not more:
                await asyncio.sleep(BREATH)
                await bell.wait(LOOK_EVERY)


def _news(visit: SignedIn, ticket: str, after: int) -> tuple[list[tuple[int, str]], int, bool]:
    admit(visit.request, visit.console.sessions)
    if not ticket:
        return [], after, False
    with visit.mobius.forge.read(ticket) as thread:
        stretch, summary = timeline.changed(thread, after, BATCH), visit.mobius.tickets.get(ticket)
    drawn = [(entry.head.seq, render("entry.html", ticket=summary, entry=entry)) for entry in stretch.entries]
    return drawn, stretch.through, stretch.more
