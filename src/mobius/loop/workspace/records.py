"""What a workspace tells its callers, and what it keeps in the ticket's folder."""

from pathlib import Path

from mobius.forge.events import CheckOutcome, FileChange
from mobius.records import Record


class LeftOut(Record):
    path: str
    reason: str

    def __str__(self) -> str:
        return f"{self.path} ({self.reason})"


class Change(Record):
    """From one commit to a later one."""

    commit: str
    tree: str
    files: int = 0
    added: int = 0
    removed: int = 0
    changes: tuple[FileChange, ...] = ()
    patch: str = ""
    remarks: tuple[str, ...] = ()
    """What is in the workspace and not in the commit. A remark is made again for as long as it is true."""


class CheckRun(Record):
    outcome: CheckOutcome
    exit_code: int | None = None
    seconds: float = 0
    output: str = ""
    cannot_run: bool = False
    """The command itself is missing or broken, so the failure says nothing of the code."""


class Merged(Record):
    commit: str
    changes: tuple[FileChange, ...] = ()
    """What was written to the user's tree: nothing, if it had the work already."""
    originals: Path | None = None
    """Holds a copy of each file that was replaced or deleted, until the workspace is removed."""

    @property
    def files(self) -> int:
        return len(self.changes)


class Layout(Record):
    """Fixed when the workspace is made."""

    ticket: str
    source: Path | None
    """The user's checkout. A worker may have none."""
    source_git_dir: Path | None = None
    repository: Path
    """The git folder that holds the commits: the user's, or else one in the ticket's folder."""
    in_place: bool
    base: str
    base_tree: str
    copied: tuple[str, ...] = ()
    left_out: tuple[LeftOut, ...] = ()
