"""Apply the ticket's work to a folder that the user may have changed meanwhile: all of it, or nothing."""

import os
from collections.abc import Collection
from pathlib import Path

from mobius.errors import Conflict, MobiusError
from mobius.loop.workspace.changes import compare
from mobius.loop.workspace.git import Git, is_file, parents, split
from mobius.loop.workspace.history import History
from mobius.loop.workspace.records import Merged
from mobius.loop.workspace.snapshot import shown, snapshot


class MergeConflict(Conflict):
    def __init__(self, problem: str, files: Collection[str], fix: str) -> None:
        self.files = sorted(map(shown, files))
        more = f" and {len(files) - 10:,} more" if len(files) > 10 else ""
        super().__init__(f"Nothing was changed: {problem}: {', '.join(self.files[:10])}{more}.", fix)


def merge(history: History, git: Git, since: str, tip: str) -> Merged:
    """`git` is on the user's folder, with an index that is ours to overwrite."""
    layout = history.layout
    touched = differences(git, since, tip)
    if not touched:
        return Merged(commit=tip)
    snapshot(git, has_git=layout.source_git_dir is not None, copied=layout.copied)
    # The snapshot skips ignored and left-out files. Where the work has the same path, the merge must see them.
    git.stage(path for path in touched if is_file(git.folder, path))
    ours = git.text("write-tree")
    result, conflicts = _three_way(git, since, ours, tip)
    if conflicts:
        raise MergeConflict("you and the agents both changed", conflicts, _advice(history, since, tip))
    refuse_obstacles(git, ours, result)
    if result != ours:
        history.keep(git.commit(ours, None, "The folder as it was before a merge"))
        # The two-tree form checks every file before it writes any, so an edit made this very moment stops it.
        git.attempt("update-index", "-q", "--refresh")
        git.run("read-tree", "-m", "-u", ours, result)
    return Merged(commit=tip, changes=compare(git, ours, tip, result).changes)


def differences(git: Git, old: str, new: str) -> dict[str, str]:
    """Each path that differs, with git's letter for how."""
    fields = split(git.run("diff-tree", "-r", "-z", "--no-renames", "--name-status", old, new, "--"))
    return dict(zip(fields[1::2], fields[::2], strict=True))


def refuse_obstacles(git: Git, old: str, new: str, saved: Collection[str] = ()) -> None:
    """git overwrites an ignored file that is in its way, and stops halfway at a folder that it can't write."""
    changes = differences(git, old, new)
    in_the_way = {found for path, how in changes.items() if how in "AT" for found in _in_the_way(git.folder, path)}
    if obstacles := {path for path in in_the_way if changes.get(path, "A") == "A" and path not in saved}:
        raise MergeConflict("the work would overwrite", obstacles, "Move those files away, then try again.")
    folders = {next(up for up in (git.folder / path).parents if up.is_dir()) for path in changes}
    if locked := [str(folder) for folder in folders if not os.access(folder, os.W_OK)]:
        raise MergeConflict("you can't write to", locked, "Make those folders writable, then try again.")


def _in_the_way(root: Path, path: str) -> list[str]:
    for place in (*parents(path), path):
        if (root / place).is_symlink() or (os.path.lexists(root / place) and not (root / place).is_dir()):
            return [place]
    inside = (root / path).rglob("*")
    return [str(file.relative_to(root)) for file in inside if file.is_symlink() or not file.is_dir()]


def _three_way(git: Git, since: str, ours: str, tip: str) -> tuple[str, set[str]]:
    # Commits made for the purpose give the merge `since` as its base, which only git 2.40 can be told directly.
    base = git.commit(git.tree_of(since), None, "base")
    sides = git.commit(ours, base, "yours"), git.commit(git.tree_of(tip), base, "the agents'")
    done = git.attempt("merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", *sides)
    if done.returncode == 129:
        raise MobiusError("Merging needs git 2.38 or newer.", "Upgrade git, or apply the work: mobius diff | git apply")
    if done.returncode not in (0, 1) or not done.stdout:
        raise git.failure("merge-tree", done.stderr)
    tree, *files = split(done.stdout)
    conflicts = {file.partition("~" + sides[0])[0].partition("~" + sides[1])[0] for file in files if file}
    return tree, conflicts or ({"(a renamed folder)"} if done.returncode else set())


def _advice(history: History, since: str, tip: str) -> str:
    if history.layout.in_place:
        return "Undo your edits to those files, or move them away, then try again."
    return (
        "Undo your edits to those files and merge again; or commit your work and settle it by hand with: "
        f"git diff-tree -p --binary {since[:12]} {tip[:12]} | git apply --3way"
    )
