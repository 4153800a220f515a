"""`serve` and `token`."""

from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from mobius.cli.context import open_mobius
from mobius.cli.output import Json, progress, show, show_json
from mobius.forge.access import Access
from mobius.remote.addresses import announced
from mobius.server.listening import DEFAULT_HOST, DEFAULT_PORT, listen

token = App(name="token", help="Make and revoke the tokens with which people and programs reach the server.")


def serve(
    *,
    host: str = DEFAULT_HOST,
    port: int = DEFAULT_PORT,
    agent: Annotated[list[str] | None, Parameter(metavar="[NAME=]SPEC")] = None,
    cert: Annotated[Path | None, Parameter(metavar="FILE")] = None,
    key: Annotated[Path | None, Parameter(metavar="FILE")] = None,
    log_requests: bool = False,
    json: Json = False,
) -> None:
    """Serve the tickets, memory and ledger over HTTP, to workers, MCP clients and your own programs.

    Parameters
    ----------
    host
        The address to listen on. Any but loopback gets TLS.
    port
        0 takes any free one.
    agent
        Models that answer a question which memory doesn't hold.
    cert
        Your own certificate, in PEM form. Without it, one is made.
    key
        Its private key, where that is in another file.
    log_requests
        Log every request, and not only those that fail.
    """
    from mobius.cli.watch import interruptible
    from mobius.server.context import Service
    from mobius.server.monitoring import log_as_json
    from mobius.server.serving import allow_many_connections, serving

    log_as_json(log_requests)
    allow_many_connections()
    mobius = open_mobius()
    service = Service(mobius, agent or ())
    listener = listen(mobius.home, host, port, cert, key)
    with interruptible() as stopped, announced(mobius.home, listener.address), serving(service, listener):
        progress(f"Serving {mobius.project.id} at {listener.address.url}")
        progress("Next: mobius token create NAME, or: mobius invite TICKET SEAT")
        if json:
            show_json(listener.address)
        stopped.wait()


@token.command
def create(
    name: str,
    /,
    *,
    admin: bool = False,
    ticket: Annotated[str | None, Parameter(metavar="ID")] = None,
    json: Json = False,
) -> None:
    """Make a token with which a person reads, posts to and steers this project's tickets. It is shown once.

    Parameters
    ----------
    name
        The author of its posts.
    admin
        Reach every project, with no rate limit.
    ticket
        For an agent or a guest instead: read this one ticket, and add remarks to it.
    """
    mobius = open_mobius()
    secret = Access(mobius.forge).create(name, mobius.project.id, admin=admin, ticket=ticket)
    if json:
        return show_json({"token": secret})
    show(secret)
    progress("Send it as `Authorization: Bearer TOKEN`. It can't be shown again.")


@token.command
def revoke(name: str, /, *, json: Json = False) -> None:
    """End a token at once, also during a wait. TICKET/SEAT ends a seat's token and its invites."""
    Access(open_mobius().forge).revoke(name)
    if json:
        return show_json({"revoked": name})
    show(f"Revoked {name}.")


@token.command(name="list")
def list_(*, json: Json = False) -> None:
    """List the tokens and invites that can still be used."""
    grants = Access(open_mobius().forge).list()
    if json:
        fields = ("role", "project", "ticket", "created_at", "expires")
        return show_json(
            {"tokens": [{"name": one.label} | {key: getattr(one, key) for key in fields} for one in grants]}
        )
    for one in grants:
        reach = "everything" if one.role == "admin" else one.ticket or one.project
        show(f"{one.label:<24} {one.role:<8} {one.created_at[:10]}  {reach}")
    if not grants:
        progress("There is no token. Make one with: mobius token create NAME")
