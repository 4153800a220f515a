"""`inbox`: what waits for a person."""

import textwrap

from cyclopts import App

from mobius.api import Mobius
from mobius.cli.context import open_mobius
from mobius.cli.output import Json, show, show_json
from mobius.inbox.inbox import Request

app = App(name="inbox", help="See and answer the actions, questions and knowledge that wait for you.")


@app.default
def waiting(*, all: bool = False, json: Json = False) -> None:
    """List what waits for you in this project.

    Parameters
    ----------
    all
        In every project.
    """
    mobius = open_mobius()
    requests = mobius.inbox.find(project=None if all else mobius.project.id)
    if json:
        return show_json({"items": requests})
    for request in requests:
        how = f'answer {request.id} "…"' if request.kind == "question" else f"approve {request.id}"
        show(f"{describe(request)}\n  → mobius inbox {how}, or: mobius inbox reject {request.id}\n")
    if not requests:
        elsewhere = len(mobius.inbox.find())
        show("Nothing waits for you" + (f" here, and {elsewhere} elsewhere: mobius inbox --all" if elsewhere else "."))


@app.command
def approve(id: int, /, *, json: Json = False) -> None:
    """Approve a request. An approved action is admitted once."""
    mobius = open_mobius()
    _report(mobius, mobius.inbox.approve(id), json)


@app.command
def reject(id: int, /, *, json: Json = False) -> None:
    """Reject a request. Rejecting a turn puts its ticket on hold."""
    mobius = open_mobius()
    _report(mobius, mobius.inbox.reject(id), json)


@app.command
def answer(id: int, text: str, /, *, json: Json = False) -> None:
    """Answer an agent's question."""
    mobius = open_mobius()
    _report(mobius, mobius.inbox.answer(id, text), json)


def describe(request: Request) -> str:
    head = f"{request.id}  {request.kind}" + (f" · {request.ticket}" if request.ticket else "")
    return "\n".join(
        [head, textwrap.indent(request.reasons, "  "), textwrap.indent(request.text, "  │ ", lambda _: True)]
    )


def _report(mobius: Mobius, request: Request, json: bool) -> None:
    if json:
        return show_json(request)
    next_step = f"  Next: {mobius.tickets.get(request.ticket).next}" if request.ticket else ""
    show(f"Request {request.id} is {request.state}.{next_step}")
