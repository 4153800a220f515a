"""Let a request in by its token, before any of its body is read. A path needs a token unless it is listed as public."""

import time
from collections.abc import Sequence

from starlette.types import ASGIApp, Receive, Scope, Send

from mobius.errors import MobiusError
from mobius.forge.access import Access, Forbidden, Grant, Unauthorized
from mobius.remote.failures import TooFast, TooLarge
from mobius.remote.waiting import in_thread
from mobius.remote.wire import MAX_UPLOAD
from mobius.server.problems import problem

RATE = 50
"""Requests a second, for each token that is not an admin's and for each address that has no token."""
BURST = 500
MAX_REQUEST = 32 * 2**20
"""Bytes, except for a bundle."""
REMEMBERED_SECONDS = 1
JOIN = "/api/join"
HEALTH = "/healthz"

_MAX_BUCKETS = 100_000


class Grants:
    """Tokens that were good a moment ago. A revocation clears them at once; the time limit covers a lost wake-up."""

    def __init__(self, access: Access) -> None:
        self._access = access
        self._known: dict[str, tuple[Grant, float]] = {}

    def clear(self) -> None:
        self._known = {}

    async def of(self, secret: str) -> Grant:
        known, now = self._known, time.monotonic()  # what is read during a `clear` lands in the discarded dict
        if (entry := known.get(secret)) and now < entry[1]:
            return entry[0]
        grant = await in_thread(self._access.find, secret)
        known[secret] = grant, now + REMEMBERED_SECONDS
        return grant


class Rates:
    """A token bucket for each caller, kept as the time at which it will be full again."""

    def __init__(self) -> None:
        self._full_at: dict[str, float] = {}

    def spend(self, caller: str, now: float) -> None:
        full_at = max(self._full_at.get(caller, now), now) + 1 / RATE
        if full_at - now > BURST / RATE:
            raise TooFast(f"Too many requests: the limit is {RATE} a second.", "Wait a second, or use an admin token.")
        if len(self._full_at) >= _MAX_BUCKETS:
            self._full_at.clear()
        self._full_at[caller] = full_at


class Guard:
    def __init__(self, app: ASGIApp, grants: Grants, public: Sequence[str]) -> None:
        """`public` holds path prefixes."""
        self._app = app
        self._grants = grants
        self._public = tuple(public)
        self._rates = Rates()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan" and scope["path"] != HEALTH:
            try:
                await self._admit(scope)
                _require_size(scope)
            except MobiusError as error:
                return await problem(error)(scope, receive, send)
        await self._app(scope, receive, send)

    async def _admit(self, scope: Scope) -> None:
        if scope["path"].startswith(self._public):
            return self._rates.spend((scope.get("client") or [""])[0], time.monotonic())
        grant = scope["auth"] = await self._grants.of(bearer(scope))
        if grant.role != "admin":
            self._rates.spend(grant.digest, time.monotonic())
        if (grant.role == "invite") != (scope["path"] == JOIN):
            raise Forbidden(
                f"An invite is good for {JOIN} alone, and nothing else is.", "Use it with: mobius work INVITE"
            )
        return None


def _require_size(scope: Scope) -> None:
    """A body that doesn't declare its length is counted by the app as it arrives."""
    limit = MAX_UPLOAD if scope["path"] == "/api/bundles" else MAX_REQUEST
    if any(name == b"content-length" and int(value) > limit for name, value in scope["headers"]):
        raise TooLarge(f"A request here holds at most {limit // 2**20} MB.", "Send less at a time.")


def bearer(scope: Scope) -> str:
    for name, value in scope["headers"]:
        if name == b"authorization" and value[:7].lower() == b"bearer ":
            return str(value[7:].decode("latin-1").strip())
    raise Unauthorized(
        "This needs a token.", "Make one with `mobius token create NAME`, and send it as Authorization: Bearer TOKEN"
    )
