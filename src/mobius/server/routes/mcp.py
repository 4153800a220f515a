"""The MCP server at /mcp. It keeps no session, so any replica can answer any request."""

from contextlib import AbstractAsyncContextManager
from typing import cast

from fastapi import FastAPI, Request
from mcp.server.mcpserver import Context
from mcp.server.transport_security import TransportSecuritySettings
from starlette.routing import Route

from mobius.mcp.callers import Caller, with_token
from mobius.mcp.server import create_server
from mobius.remote.outside import OutsideSeat
from mobius.remote.waiting import in_thread
from mobius.server.context import desk_of, service_of, watching

LOOK_EVERY = 15
"""Seconds. A quota that resets makes no post."""


def mount_mcp(app: FastAPI) -> AbstractAsyncContextManager[None]:
    """The app's lifespan must enter what this returns."""
    server = create_server(_caller)
    # A page that rebinds a name to this address still has no token.
    any_host = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    route = server.streamable_http_app(stateless_http=True, json_response=True, transport_security=any_host).routes[0]
    app.router.routes.append(Route("/mcp", cast(Route, route).app, methods=["POST"]))
    return server.session_manager.run()


def _caller(ctx: Context) -> Caller:
    request = cast(Request, ctx.request_context.request)
    service = service_of(request)

    async def pause(seat: OutsideSeat, after: int, seconds: float) -> bool:
        with watching(request, seat.ticket, seconds) as watch:
            news = await in_thread(desk_of(request).read, seat.ticket, after, 1)
            return bool(news.posts) or await watch.changed(LOOK_EVERY)

    caller = with_token(service.mobius, request.auth, service.models)
    caller.pause = pause
    return caller
