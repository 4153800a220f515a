"""Keep what the check and the set-up write from passing as an agent's work, even if the runner dies meanwhile."""

import json
import os
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from mobius.home import write_private
from mobius.loop.workspace.history import History, State
from mobius.loop.workspace.scan import SECRET, Scan, fingerprint, ignored_sources, reason_to_leave_out, within
from mobius.loop.workspace.worktree import delete_files

_BEAT = 1.0
"""Seconds between signs of life, by which a dead runner's writes are told from a person's later ones."""


@dataclass(frozen=True)
class _Before:
    undo: bool
    files: dict[str, str]
    """Fingerprints of the paths that already differed from the tip."""
    ignored: list[str]


@contextmanager
def disowned(history: History, found: Scan, *, undo: bool) -> Iterator[None]:
    """What the block writes is undone, or else left where it is and kept out of commits until it next changes."""
    files = {path: fingerprint(history.path / path) for path in (*found.changed, *found.new)}
    before = _Before(undo, files, sorted(ignored_sources(history.path, found.ignored)))
    note, ended = history.folder / "before.json", threading.Event()
    write_private(note, json.dumps(vars(before)).encode())
    threading.Thread(target=_beat, args=(note, ended), daemon=True).start()
    try:
        yield
    finally:
        ended.set()
        _settle(history, before, until=float("inf"))


def recover(history: History) -> None:
    """Finish a `disowned` block whose process was killed."""
    note = history.folder / "before.json"
    if note.exists():
        _settle(history, _Before(**json.loads(note.read_bytes())), until=note.stat().st_mtime + 5 * _BEAT)


def _beat(note: Path, ended: threading.Event) -> None:
    with suppress(FileNotFoundError):
        while not ended.wait(_BEAT):
            os.utime(note)


def _settle(history: History, before: _Before, until: float) -> None:
    state = history.state
    found = history.scan(state)
    later = {path for path in (*found.changed, *found.new) if _written_after(history.path / path, until)}
    if before.undo:
        found = _undo(history, state, found, spared={*before.files, *later})
    now = {path: fingerprint(history.path / path) for path in (*found.changed, *found.new) if path not in later}
    foreign = {path: mark for path, mark in now.items() if mark != before.files.get(path)}
    foreign |= {path: mark for path, mark in state.foreign.items() if mark == now.get(path)}
    made_by_turns = set(before.ignored).difference(state.ignored)
    ignored = sorted(ignored_sources(history.path, found.ignored) - made_by_turns)
    if (foreign, ignored) != (state.foreign, state.ignored):
        history.save(replace(state, foreign=foreign, ignored=ignored))
    (history.folder / "before.json").unlink(missing_ok=True)


def _written_after(path: Path, moment: float) -> bool:
    return os.path.lexists(path) and path.lstat().st_ctime > moment


def _undo(history: History, state: State, found: Scan, spared: Collection[str]) -> Scan:
    if changed := [path for path in found.changed if path not in spared]:
        _keep(history, state, changed)
        history.git(state.tree).check_out(changed)
        found = history.scan(state)  # with the committed .gitignore files back, which decide what is new
    new = [path for path in found.new if path not in spared and not within(path, history.layout.copied)]
    reasons = {path: reason_to_leave_out(history.path, path) for path in new if not _holds_any(path, spared)}
    _keep(history, state, [path for path, reason in reasons.items() if not reason])
    made = [path for path, reason in reasons.items() if reason != SECRET]  # which can't be kept in git, so it stays
    delete_files(history.path, made)
    history.reclaim_branch(state, found)
    history.show_tip(state)
    return history.scan(state) if made else found


def _holds_any(path: str, others: Collection[str]) -> bool:
    """A nested repository is listed as one path or by its files, depending on whether it has been looked into."""
    return path.endswith("/") and any(other.startswith(path) for other in others)


def _keep(history: History, state: State, paths: list[str]) -> None:
    """A person may have been editing the worktree while the check ran, so what is undone stays within reach."""
    if paths:
        git, ref = history.draft(state.tree), f"{history.refs}/undone"
        git.stage(paths)
        last = git.ask("rev-parse", "--verify", "--quiet", ref)
        history.set_refs({ref: git.commit(git.text("write-tree"), last or state.commit, "Undone after a check")})
