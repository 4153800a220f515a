"""The fold: a ticket's state after one more post. It is pure, and is never shown a post's text."""

from collections.abc import Callable
from typing import Any, NamedTuple, get_type_hints

from mobius.forge import events as e
from mobius.forge.state import Ended, LastCheck, OpenFinding, Session, Spent, State
from mobius.records import Usage

ATTEMPTS = 3
REMEMBERED_TREES = 40
REMEMBERED_REFUSALS = 10
WAITING_LESSONS = 50


class Origin(NamedTuple):
    seq: int
    author: str


Step = Callable[[State, Any, Origin], State]
_STEPS: dict[str, Step] = {}


def fold(state: State, event: e.Event, origin: Origin) -> State:
    step = _STEPS.get(event.kind)
    return step(state, event, origin) if step else state


def changes_state(kind: str) -> bool:
    return kind in _STEPS


def _step(function: Step) -> Step:
    """Register a function for the kind of event that its annotation names."""
    _STEPS[get_type_hints(function)["event"].kind] = function
    return function


# What the user sets


@_step
def _goal(state: State, event: e.Goal, origin: Origin) -> State:
    return state.but(goal=origin.seq, directive=origin.seq)


@_step
def _plan(state: State, event: e.Plan, origin: Origin) -> State:
    return state.but(plan=event, commit=event.base, tree=event.tree, trees={_short(event.tree): None})


@_step
def _constitution(state: State, event: e.Constitution, origin: Origin) -> State:
    return state.but(constitution=origin.seq)


@_step
def _seats(state: State, event: e.Seats, origin: Origin) -> State:
    """Newcomers inherit nobody's acceptance, session or attempts."""
    assert state.plan
    return state.but(
        plan=state.plan.but(seats=event.seats),
        position=state.position % len(event.seats),
        statuses={},
        sessions={},
        attempts=0,
        failed=(),
        lease=None,
        ended=state.ended and state.ended.but(status="continue"),
    )


@_step
def _budget(state: State, event: e.Budget, origin: Origin) -> State:
    return state.but(budget=event)


@_step
def _dial(state: State, event: e.Dial, origin: Origin) -> State:
    return state.but(dial=event.dial, dial_before_hold=event.dial or state.dial_before_hold)


@_step
def _approval(state: State, event: e.Approval, origin: Origin) -> State:
    return state.but(approved_cycle=event.cycle)


@_step
def _merge(state: State, event: e.Merge, origin: Origin) -> State:
    return state.but(merged=event.commit)


# A turn: claim, report, commit, check


@_step
def _claim(state: State, event: e.Claim, origin: Origin) -> State:
    return state.but(lease=origin.seq, briefed=origin.seq if state.step == "work" else state.briefed)


@_step
def _gate(state: State, event: e.Gate, origin: Origin) -> State:
    return state if event.admitted else state.but(refused=(*state.refused, origin.seq)[-REMEMBERED_REFUSALS:])


@_step
def _turn(state: State, event: e.Turn, origin: Origin) -> State:
    def closes(id: str, found: OpenFinding) -> bool:
        own = found.raiser == event.executor and found.key is None
        return own and (event.status == "done" or id in event.resolved)

    findings = {id: found for id, found in state.findings.items() if not closes(id, found)}
    sessions = {seat: session for seat, session in state.sessions.items() if seat != event.executor}
    if event.session and state.lease:
        sessions[event.executor] = Session(id=event.session, seen=state.lease)
    progress = event.revised or len(findings) < len(state.findings)
    return state.but(
        cycle=event.cycle,
        initiator=event.executor,
        step="commit",
        ended=Ended(seq=origin.seq, status=event.status, progress=progress, reflected=state.stalled),
        spent=_spend(state.spent, event.seconds, event.usage),
        findings=findings,
        sessions=sessions,
        ungated=event.ungated,
        report=origin.seq if event.revised or not state.read_only else state.report,
        statuses={} if event.revised else state.statuses,
        attempts=0,
        failed=(),
    )


@_step
def _directive(state: State, event: e.Directive, origin: Origin) -> State:
    return state.but(directive=origin.seq)


@_step
def _decision(state: State, event: e.Decision, origin: Origin) -> State:
    return state.but(ended=state.ended and state.ended.but(progress=True))


@_step
def _finding(state: State, event: e.Finding, origin: Origin) -> State:
    found = OpenFinding(raiser=origin.author, seq=origin.seq, key=event.key)
    return state.but(findings=state.findings | {event.finding: found}, findings_raised=state.findings_raised + 1)


@_step
def _close(state: State, event: e.Close, origin: Origin) -> State:
    findings = dict(state.findings)
    closed = findings.pop(event.finding, None)
    if closed and closed.key and origin.author != closed.raiser:
        state = state.but(dismissed=(*state.dismissed, closed.key))
    return state.but(findings=findings, quiet_turns=0, stuck=False)


@_step
def _review(state: State, event: e.Review, origin: Origin) -> State:
    if event.usage:
        state = state.but(spent=_spend(state.spent, 0, event.usage))
    return state.but(sessions={}) if event.fresh else state


@_step
def _lesson(state: State, event: e.Lesson, origin: Origin) -> State:
    return state.but(lessons=(*state.lessons, origin.seq)[-WAITING_LESSONS:])


@_step
def _learned(state: State, event: e.Learned, origin: Origin) -> State:
    left = tuple(seq for seq in state.lessons if seq not in event.lessons)
    return state.but(lessons=left, spent=_spend(state.spent, event.seconds, event.usage))


@_step
def _commit(state: State, event: e.Commit, origin: Origin) -> State:
    if event.tree != state.tree:
        state = _move_to(state, event.tree).but(last_change=origin.seq)
    state = state.but(commit=event.commit)
    if state.step != "commit":  # the partial work of an attempt
        return state
    return state.but(step="check") if state.has_check else _advance(state)


@_step
def _check(state: State, event: e.Check, origin: Origin) -> State:
    state = state.but(spent=_spend(state.spent, event.seconds))
    if event.outcome == "cut":
        return state.but(lease=None)
    passed, tree = event.outcome == "passed", _short(event.tree)
    state = state.but(
        check=LastCheck(seq=origin.seq, tree=event.tree, outcome=event.outcome),
        flaky=state.trees.get(tree) is (not passed),
        trees=state.trees | {tree: passed},
    )
    return _advance(state) if state.step == "check" else state


@_step
def _failure(state: State, event: e.Failure, origin: Origin) -> State:
    called = state.step == "work" and event.cause not in ("quota", "unavailable")
    usage = event.usage if called or event.usage.cost or event.usage.tokens else None
    state = state.but(lease=None, spent=_spend(state.spent, event.seconds, usage))
    attempt = event.cause in ("crash", "timeout")
    # The session may be what is broken. And clients report a session's totals, which would charge this call again.
    if attempt or event.usage.cost or event.usage.tokens:
        state = state.but(sessions={seat: session for seat, session in state.sessions.items() if seat != event.seat})
    if not attempt:
        return state
    if state.attempts + 1 < ATTEMPTS:
        return state.but(attempts=state.attempts + 1)
    return state.but(attempts=0, failed=(*state.failed, event.seat), position=_next_position(state))


def _move_to(state: State, tree: str) -> State:
    returned = _short(tree) in state.trees
    trees = state.trees if returned else dict([*state.trees.items(), (_short(tree), None)][-REMEMBERED_TREES:])
    return state.but(
        tree=tree,
        trees=trees,
        statuses={},
        returns=state.returns + returned,
        ended=state.ended and state.ended.but(edited=True, progress=not returned, returned=returned),
    )


def _advance(state: State) -> State:
    """The turn is committed and checked: count its status, and pass to the next seat."""
    ended, seat = state.ended, state.executor.name
    assert ended
    first_done = ended.status == "done" and not ended.edited and state.statuses.get(seat) != "done"
    progress = ended.progress or first_done
    return state.but(
        step="work",
        ended=None,
        lease=None,
        position=_next_position(state),
        statuses=state.statuses | {seat: ended.status},
        question=ended.seq if ended.status == "blocked" else None,
        editing_dones=state.editing_dones + 1 if ended.status == "done" and ended.edited else 0,
        quiet_turns=0 if progress else state.quiet_turns + 1,
        returns=0 if ended.reflected and progress else state.returns,
        stuck=ended.reflected and not progress,
    )


# Waiting and ending


@_step
def _wait(state: State, event: e.Wait, origin: Origin) -> State:
    return state.but(wait=event, wait_seq=origin.seq)


@_step
def _resume(state: State, event: e.Resume, origin: Origin) -> State:
    """Forgive what the ticket waited on, and nothing else."""
    forgiven: dict[str, dict[str, object]] = {
        "stall": {"stuck": False, "quiet_turns": 0, "returns": 0},
        "failed": {"attempts": 0, "failed": ()},
        "flaky": {"flaky": False, "check": None, "trees": dict.fromkeys(state.trees)},
        "inbox": {"question": None},
        "integrity": {"ungated": False},
    }
    return state.but(
        phase="open", wait=None, wait_seq=None, **forgiven.get(state.wait.reason if state.wait else "", {})
    )


@_step
def _done(state: State, event: e.Done, origin: Origin) -> State:
    return state.but(phase="done", wait=None, wait_seq=None)


@_step
def _stop(state: State, event: e.Stop, origin: Origin) -> State:
    return state.but(phase="stopped", wait=None, wait_seq=None)


def _next_position(state: State) -> int:
    return (state.position + 1) % len(state.seats)


def _spend(spent: Spent, seconds: float, usage: Usage | None = None) -> Spent:
    if usage is None:
        return spent.but(seconds=spent.seconds + seconds)
    return Spent(
        seconds=spent.seconds + seconds,
        cost=round(spent.cost + (usage.cost or 0), 9),
        tokens=spent.tokens + (usage.tokens or 0),
        unpriced=spent.unpriced + (usage.cost is None),
    )


def _short(tree: str) -> str:
    return tree[:12]
