"""Apply the rules to a thread: record that it is done, or what it waits for."""

from mobius.forge import events as e
from mobius.forge.thread import OpenThread, Thread
from mobius.inbox.inbox import Inbox
from mobius.loop.rules import done
from mobius.loop.rules.verdict import Pause, verdict
from mobius.text import clip


def advance(thread: OpenThread, inbox: Inbox) -> None:
    """Call it after any change. It leaves alone a ticket that is ended, waiting, or in the middle of a turn."""
    state = thread.state
    if state.plan is None or state.phase != "open" or state.wait or state.lease:
        return
    outcome = verdict(state, unread=done.is_done(state) and has_unread(thread))
    if outcome == "done":
        thread.append(e.Done(), e.MOBIUS, done.grounds(state))
        withdraw_requests(thread, inbox)
    elif outcome:
        pause(thread, _ask(thread, inbox, outcome) if outcome.reason == "inbox" else outcome)


def pause(thread: OpenThread, why: Pause, until: float | None = None) -> None:
    body = f"{' '.join(why.cause.split())}\n{why.fix.replace('{ticket}', thread.id)}"
    thread.append(e.Wait(reason=why.reason, until=until), e.MOBIUS, body)


def carry_on(thread: OpenThread, inbox: Inbox, author: str) -> None:
    """End the wait. If its cause still holds, the ticket waits again."""
    thread.append(e.Resume(), author)
    advance(thread, inbox)


def has_unread(thread: Thread) -> bool:
    """Whether a person has written since the latest turn was briefed."""
    state = thread.state
    agents = {e.MOBIUS, *(seat.name for seat in state.seats)}
    said = thread.latest(50, kinds=(e.Note.kind, e.Pin.kind))
    return any(post.seq > state.briefed and post.author not in agents for post in said)


def withdraw_requests(thread: Thread, inbox: Inbox) -> None:
    """An ended ticket's questions need no answer. What it learned, or was refused, may still be worth deciding."""
    for request in inbox.find(ticket=thread.id):
        if request.kind not in ("knowledge", "action"):
            inbox.move(request.id, "open", "withdrawn")


def _ask(thread: OpenThread, inbox: Inbox, why: Pause) -> Pause:
    state = thread.state
    if state.question:
        report, directive = thread.body(state.question), thread.post(state.directive or state.question)
        asked = [report] if directive.author == e.MOBIUS else dict.fromkeys([report, directive.body])
        text, seq, subject = "\n\n".join(filter(None, asked)), state.question, state.cycle
    else:
        text, seq, subject = thread.body(state.directive), state.directive or 0, state.cycle + 1
    request = inbox.ask(
        "question" if state.question else "turn",
        clip(text, 10_000),
        project=thread.project,
        ticket=thread.id,
        seq=seq,
        subject=str(subject),
        reasons=why.cause,
    )
    answer = f'answer {request.id} "…"' if state.question else f"approve {request.id}"
    return why._replace(fix=f"mobius inbox {answer}, then: mobius resume {{ticket}}")
