"""Every refusal has one form: a cause and a fix, as JSON."""

from collections.abc import Mapping

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse

from mobius.errors import MobiusError
from mobius.remote.failures import status_of
from mobius.text import one_line, storable

_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "1"}}
_SEE = "The routes are described at /openapi.json."


def problem(error: MobiusError) -> JSONResponse:
    status = status_of(error)
    return _answer(status, error.cause, error.fix, _HEADERS.get(status))


def explain_errors(app: FastAPI) -> None:
    @app.exception_handler(MobiusError)
    async def deliberate(_: Request, error: MobiusError) -> JSONResponse:
        return problem(error)

    @app.exception_handler(RequestValidationError)
    async def malformed(_: Request, error: RequestValidationError) -> JSONResponse:
        faults = (f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()[:5])
        return _answer(422, one_line("; ".join(faults), 1000), _SEE)

    @app.exception_handler(HTTPException)
    async def routing(_: Request, error: HTTPException) -> JSONResponse:
        return _answer(error.status_code, error.detail, _SEE, error.headers)


def _answer(status: int, cause: str, fix: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"error": storable(cause), "fix": storable(fix)}, status, headers)
