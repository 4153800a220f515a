"""Keep what the check and the set-up write from passing as an agent's work, even if the runner dies meanwhile."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace

from mobius.home import write_private
from mobius.loop.workspace.git import joined
from mobius.loop.workspace.history import History, State
from mobius.loop.workspace.scan import Scan, fingerprint, ignored_sources, within
from mobius.loop.workspace.worktree import delete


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
    write_private(history.folder / "before.json", json.dumps(asdict(before)).encode())
    try:
        yield
    finally:
        _settle(history, before)


def recover(history: History) -> None:
    """Finish a `disowned` block whose process was killed."""
    note = history.folder / "before.json"
    if note.exists():
        before = _Before(**json.loads(note.read_bytes()))
        if before.undo:  # a person may have edited the worktree since, so what is undone is also kept
            history.move_to(history.state.commit)
        _settle(history, before)


def _settle(history: History, before: _Before) -> None:
    state = history.state
    found = _undo(history, state, before) if before.undo else history.scan(state)
    now = {path: fingerprint(history.path / path) for path in (*found.changed, *found.new)}
    foreign = {path: mark for path, mark in now.items() if mark != before.files.get(path)}
    foreign |= {path: mark for path, mark in state.foreign.items() if mark == now.get(path)}
    sources = ignored_sources(history.path, found.ignored)
    ignored = sorted(sources - set(before.ignored).difference(state.ignored))
    if (foreign, ignored) != (state.foreign, state.ignored):
        history.save(replace(state, foreign=foreign, ignored=ignored))
    (history.folder / "before.json").unlink(missing_ok=True)


def _undo(history: History, state: State, before: _Before) -> Scan:
    found = history.scan(state)
    if changed := [path for path in found.changed if path not in before.files]:
        history.git(state.tree).run("checkout-index", "--force", "-u", "-z", "--stdin", stdin=joined(changed))
        found = history.scan(state)  # with the committed .gitignore files back, which decide what is new
    made = {path for path in found.new if path not in before.files and not within(path, history.layout.copied)}
    # A nested repository is listed as one path or by its files, depending on whether it has been looked into.
    made -= {path for path in made if path.endswith("/") and any(old.startswith(path) for old in before.files)}
    for path in made:
        with suppress(OSError):
            delete(history.path / path)
            os.removedirs((history.path / path).parent)
    history.reclaim_branch(state, found)
    history.show_tip(state)
    return history.scan(state) if made else found
