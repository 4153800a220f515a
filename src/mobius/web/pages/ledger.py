"""The checkpoint, the key and the audit."""

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from mobius.errors import MobiusError
from mobius.web.rendering import render
from mobius.web.visit import Fields, Visit

router = APIRouter(prefix="/ledger")


@router.get("")
def ledger(visit: Visit) -> HTMLResponse:
    """A ledger that can't be signed is when the audit is wanted most."""
    try:
        checkpoint, keys = visit.mobius.ledger.checkpoint(), visit.mobius.ledger.keys()
    except MobiusError as error:
        return visit.page("ledger.html", problem=error)
    return visit.page("ledger.html", problem=None, checkpoint=checkpoint, keys=keys)


@router.post("/audit")
def audit(visit: Visit, fields: Fields) -> HTMLResponse:
    since = fields.get("since", "").strip()
    try:
        audited = visit.mobius.audit(f"{since}\n" if since else None)
    except MobiusError as error:
        return HTMLResponse(render("audit.html", problem=error))
    return HTMLResponse(render("audit.html", problem=None, audited=audited, since=since))
