"""Where a ticket stands. Its size doesn't grow with the thread: texts are named by the seq of their post."""

from typing import Literal

from mobius.forge.events import USER, Budget, CheckOutcome, Plan, Seat, Wait
from mobius.records import Record, Status

Step = Literal["work", "commit", "check"]


class Spent(Record):
    seconds: float = 0
    cost: float = 0
    tokens: int = 0
    unpriced: int = 0
    """Calls whose cost is unknown, and so not in `cost`."""


class OpenFinding(Record):
    raiser: str
    seq: int
    key: str | None = None


class LastCheck(Record):
    seq: int
    tree: str
    outcome: CheckOutcome


class Session(Record):
    """A seat's own conversation with its client, which already holds the thread up to `seen`."""

    id: str
    seen: int


class Ended(Record):
    """A turn whose report is recorded, and which is still to be committed and checked."""

    seq: int
    status: Status
    progress: bool
    reflected: bool
    edited: bool = False
    returned: bool = False
    """To a tree that the ticket had left behind."""


class State(Record):
    phase: Literal["open", "done", "stopped"] = "open"
    goal: int | None = None
    plan: Plan | None = None
    constitution: int | None = None
    budget: Budget = Budget()
    spent: Spent = Spent()
    dial: int = 2
    dial_before_hold: int = 2
    approved_cycle: int = 0
    wait: Wait | None = None
    wait_seq: int | None = None

    cycle: int = 0
    """Turns completed."""
    position: int = 0
    """The index of the seat whose turn it is."""
    initiator: str = USER
    directive: int | None = None
    lease: int | None = None
    """The fencing token of the turn under way."""
    briefed: int = 0
    """The latest claim: every earlier post was there to be read in a turn."""
    step: Step = "work"
    ended: Ended | None = None
    question: int | None = None
    """The turn that ended `blocked`, until the user answers."""
    ungated: bool = False
    refused: tuple[int, ...] = ()
    """The latest actions that the gate stopped."""
    sessions: dict[str, Session] = {}
    attempts: int = 0
    failed: tuple[str, ...] = ()
    """Seats that have used up their attempts since the last completed turn."""

    commit: str = ""
    tree: str = ""
    merged: str | None = None
    last_change: int | None = None
    """The latest commit post that changed the tree."""
    report: int | None = None
    """The latest report; on a read-only ticket, the standing one."""
    statuses: dict[str, Status] = {}
    """Each seat's latest status on the current tree, or on the standing report."""
    check: LastCheck | None = None
    flaky: bool = False
    findings: dict[str, OpenFinding] = {}
    findings_raised: int = 0
    dismissed: tuple[str, ...] = ()
    """The keys of the council's findings that the user closed."""
    lessons: tuple[int, ...] = ()
    """Still to be checked."""

    trees: dict[str, bool | None] = {}
    """The latest trees, abbreviated and oldest first, with whether the check passed on each."""
    returns: int = 0
    quiet_turns: int = 0
    stuck: bool = False
    """A reflection turn didn't end the stall."""
    editing_dones: int = 0

    @property
    def seats(self) -> tuple[Seat, ...]:
        return self.plan.seats if self.plan else ()

    @property
    def executor(self) -> Seat:
        return self.seats[self.position]

    @property
    def next_finding(self) -> str:
        return f"F{self.findings_raised + 1}"

    @property
    def read_only(self) -> bool:
        return self.plan is not None and self.plan.read_only

    @property
    def changed(self) -> bool:
        return self.plan is not None and self.tree != self.plan.tree

    @property
    def has_check(self) -> bool:
        return self.plan is not None and self.plan.check is not None

    @property
    def check_passed(self) -> bool:
        """On the current tree."""
        return self.check is not None and self.check.tree == self.tree and self.check.outcome == "passed"

    @property
    def stalled(self) -> bool:
        return self.quiet_turns >= 2 * len(self.seats) > 0 or self.returns >= 2
