"""The `Turns` protocol and its bundles, for a seat's token. Every call may be repeated."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from starlette.concurrency import run_in_threadpool
from starlette.responses import Response

from mobius.forge.bundles import Parcel
from mobius.remote import seat_desk, wire
from mobius.remote.seat_desk import SeatDesk
from mobius.server.context import Caller, TicketId, service_of

router = APIRouter(prefix="/api", tags=["seats"])

Commit = Annotated[str, Query(pattern=wire.COMMIT)]
_BYTES = {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}


@router.post("/join")
def join(desk: Caller, sent: wire.Join) -> wire.Joined:
    """Send an invite's code as the bearer token, and the SHA-256 of a secret that is to be the seat's token."""
    return seat_desk.join(desk, sent.token_digest)


@router.post("/turns/claim")
def claim(request: Request, desk: Caller, sent: wire.Claim) -> wire.Claimed:
    claimed = SeatDesk(desk, sent.ticket_id).claim(sent.seen)
    attending, seat = service_of(request).attending, (sent.ticket_id, desk.grant.name)
    if claimed.idle and claimed.idle.phase != "open":
        attending.discard(seat)
    else:
        attending.add(seat)
    return claimed


@router.post("/turns/renew")
def renew(desk: Caller, sent: wire.Renew) -> wire.Outcome:
    turns = SeatDesk(desk, sent.ticket_id).holding(sent.token)
    return wire.Outcome(holds=turns.renew(sent.ticket_id, sent.token, sent.seconds))


@router.post("/turns/ruled")
def ruled(desk: Caller, sent: wire.Ruled) -> wire.Outcome:
    turns = SeatDesk(desk, sent.ticket_id).holding(sent.token)
    return wire.Outcome(refusal=turns.ruled(sent.ticket_id, sent.token, sent.action))


@router.post("/turns/hand-off")
def hand_off(desk: Caller, sent: wire.HandOff) -> wire.Outcome:
    turns = SeatDesk(desk, sent.ticket_id).holding(sent.token)
    return wire.Outcome(duty=turns.hand_off(sent.ticket_id, sent.token, sent.reply, sent.seconds))


@router.post("/turns/committed")
def committed(desk: Caller, sent: wire.Committed) -> wire.Outcome:
    turns = SeatDesk(desk, sent.ticket_id).holding(sent.token, sent.change)
    return wire.Outcome(duty=turns.committed(sent.ticket_id, sent.token, sent.change, sent.evidence))


@router.post("/turns/checked")
def checked(desk: Caller, sent: wire.Checked) -> wire.Outcome:
    SeatDesk(desk, sent.ticket_id).holding(sent.token).checked(sent.ticket_id, sent.token, sent.run, sent.evidence)
    return wire.Outcome()


@router.post("/turns/fail")
def fail(desk: Caller, sent: wire.Fail) -> wire.Outcome:
    turns = SeatDesk(desk, sent.ticket_id).holding(sent.token, sent.failed.partial_work)
    turns.fail(sent.ticket_id, sent.token, sent.failed)
    return wire.Outcome()


@router.get("/bundles", response_class=Response, responses={200: _BYTES})
def get_bundle(
    desk: Caller, ticket_id: TicketId, tip: Annotated[str | None, Query(pattern=wire.COMMIT)] = None
) -> Response:
    """The bundle that leads to `tip`, or else the whole one. `Mobius-Parent` names the commit that it needs."""
    parcel = SeatDesk(desk, ticket_id).bundles.get(ticket_id, tip)
    headers = {"Mobius-Tip": parcel.tip, "Mobius-Parent": parcel.parent}
    return Response(parcel.data, media_type="application/octet-stream", headers=headers)


@router.put("/bundles", status_code=204, max_body_size=wire.MAX_UPLOAD, openapi_extra={"requestBody": _BYTES})
async def put_bundle(request: Request, desk: Caller, ticket_id: TicketId, tip: Commit, parent: Commit) -> None:
    seat = await run_in_threadpool(SeatDesk, desk, ticket_id)
    await run_in_threadpool(seat.upload, Parcel(tip, parent, await request.body()))
