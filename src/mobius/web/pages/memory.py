"""What was verified, and what it rests on."""

from fastapi import APIRouter
from fastapi.responses import HTMLResponse, PlainTextResponse

from mobius.memory.browsing import in_source, matching
from mobius.web.visit import Visit, notice

SHOWN = 100

router = APIRouter(prefix="/memory")


@router.get("")
def memory(visit: Visit, q: str = "", show: str = "") -> HTMLResponse:
    project = visit.project
    if q.strip():
        found = [project.memory.show(id) for id in matching(project.database, project.project.id, q, SHOWN)]
    elif show == "stale":
        found = [listed for listed in project.memory.list(None) if listed.state == "stale"]
    else:
        found = list(project.memory.list(SHOWN + 1, everything=show == "all"))
    return visit.page("memory.html", found=found[:SHOWN], more=len(found) > SHOWN, query=q, show=show)


@router.get("/{id}")
def entry(visit: Visit, id: str) -> HTMLResponse:
    listed, root = visit.project.memory.show(id), visit.project.project.root
    quotes = [(cited, in_source(cited, root)) for cited in listed.entry.citations] if listed.entry else []
    return visit.page("remembered.html", listed=listed, quotes=quotes)


@router.get("/{id}/receipt")
def receipt(visit: Visit, id: str) -> PlainTextResponse:
    name = visit.project.memory.show(id).echo_id
    saved = {"Content-Disposition": f'attachment; filename="{name}.receipt"'}
    return PlainTextResponse(visit.project.memory.receipt(name), headers=saved)


@router.post("/{id}/revoke")
def revoke(visit: Visit, id: str) -> HTMLResponse:
    return notice(f"{visit.project.memory.revoke(id).echo_id} is revoked, and is no longer served.")
