"""The ledger's hashes and signatures, which anyone may audit."""

from base64 import b64encode
from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import BaseModel
from starlette.responses import PlainTextResponse

from mobius.server.context import MAX_SEQ, service_of

router = APIRouter(prefix="/ledger", tags=["ledger"])

Count = Annotated[int, Query(ge=0, le=MAX_SEQ)]


class Proof(BaseModel):
    """RFC 6962 hashes, in base64."""

    hashes: list[str]


@router.get("/checkpoint", response_class=PlainTextResponse)
def checkpoint(request: Request) -> str:
    """The signed head, as a C2SP checkpoint."""
    return service_of(request).mobius.ledger.checkpoint().text


@router.get("/key", response_class=PlainTextResponse)
def key(request: Request) -> str:
    """The C2SP verifier key. To trust it, get it from the server's owner as well."""
    return f"{service_of(request).mobius.ledger.key()}\n"


@router.get("/inclusion")
def inclusion(request: Request, index: Count, size: Count) -> Proof:
    """That leaf `index` is in the tree of `size` leaves."""
    return _proof(service_of(request).mobius.ledger.inclusion(index, size))


@router.get("/consistency")
def consistency(request: Request, old: Count, new: Count) -> Proof:
    """That the tree of `new` leaves begins with the tree of `old`."""
    return _proof(service_of(request).mobius.ledger.consistency(old, new))


def _proof(hashes: list[bytes]) -> Proof:
    return Proof(hashes=[b64encode(one).decode() for one in hashes])
