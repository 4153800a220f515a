"""Look at a ticket's work, take it, and clear it away."""

import shutil
from pathlib import Path

from mobius.errors import Conflict, NeedsConsent
from mobius.forge import events as e
from mobius.forge.forge import Forge
from mobius.loop.job import Commands, ticket_folder
from mobius.loop.workspace.workspace import Merged, Workspace


def open_workspace(home: Path, ticket: str) -> Workspace:
    folder = ticket_folder(home, ticket)
    Commands.load(folder)  # explains a ticket that has no workspace here
    return Workspace.open(folder)


def diff(forge: Forge, home: Path, ticket: str, *, stat: bool) -> str:
    return open_workspace(home, ticket).diff(forge.state(ticket).commit, stat=stat)


def merge(forge: Forge, home: Path, ticket: str, *, force: bool) -> Merged:
    state, workspace = forge.state(ticket), open_workspace(home, ticket)
    if workspace.in_place:
        raise Conflict(f"Ticket {ticket} worked in your own folder, so its changes are there.", f"mobius diff {ticket}")
    if state.phase != "done" and not force:
        raise NeedsConsent(f"Ticket {ticket} is not done, so its work may be unfinished.", f"mobius status {ticket}")
    merged = workspace.merge(state.commit, since=state.merged)
    with forge.edit(ticket) as thread:
        thread.append(e.Merge(commit=state.commit), e.USER)
    return merged


def clean(forge: Forge, home: Path, ticket: str, *, force: bool) -> None:
    workspace = open_workspace(home, ticket)
    with workspace.lock():
        state = forge.state(ticket)
        unmerged = (state.changed and state.merged != state.commit) or workspace.has_unsaved(state.commit)
        if not force and unmerged and not workspace.in_place:
            raise NeedsConsent(f"Ticket {ticket} has work that isn't merged.", f"To keep it: mobius merge {ticket}")
        if not force and state.phase == "open":
            raise NeedsConsent(f"Ticket {ticket} is unfinished, and can't be resumed after this.", "mobius status")
        with forge.edit(ticket) as thread:
            if thread.state.phase == "open":
                thread.append(e.Stop(), e.USER)
        workspace.remove()
    shutil.rmtree(ticket_folder(home, ticket), ignore_errors=True)
