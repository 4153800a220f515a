"""Describe the difference between two trees."""

import subprocess

from mobius.forge.events import FileChange
from mobius.loop.workspace.git import Git, split
from mobius.loop.workspace.records import Change
from mobius.text import storable

MAX_PATCH = 200_000
"""Bytes of a turn's patch."""

PLAIN = ("-r", "--no-ext-diff", "--no-textconv", "--no-color")


def start_comparing(git: Git, old: str, new: str) -> "subprocess.Popen[bytes]":
    """Apart from `finish_comparing`, so that it can run while the commit is written."""
    return git.start("diff-tree", *PLAIN, "--no-renames", "-z", "--raw", "--numstat", "-p", old, new, "--")


def finish_comparing(git: Git, child: "subprocess.Popen[bytes]", commit: str, tree: str) -> Change:
    output, errors = child.communicate()
    if child.returncode:
        raise git.failure("diff-tree", errors)
    table, _, patch = output.partition(b"\0\0")
    changes = _file_changes(table.decode(errors="backslashreplace").split("\0")) if table else ()
    text = patch[:MAX_PATCH].decode(errors="replace")
    if len(patch) > MAX_PATCH:
        text += f"\n[… the patch is cut here: {len(patch) - MAX_PATCH:,} more bytes. `git show {commit[:12]}` has it]\n"
    return Change(
        commit=commit,
        tree=tree,
        files=len(changes),
        added=sum(change.added for change in changes),
        removed=sum(change.removed for change in changes),
        changes=changes,
        patch=storable(text),
    )


def compare(git: Git, old: str, commit: str, tree: str) -> Change:
    return finish_comparing(git, start_comparing(git, old, tree), commit, tree)


def differences(git: Git, old: str, new: str) -> dict[str, str]:
    """Each path that differs, with git's letter for how."""
    fields = split(git.run("diff-tree", "-r", "-z", "--no-renames", "--name-status", old, new, "--"))
    return dict(zip(fields[1::2], fields[::2], strict=True))


def _file_changes(fields: list[str]) -> tuple[FileChange, ...]:
    """Two raw fields for each file come first, then one of numstat for each."""
    count = len(fields) // 3
    changes = []
    for raw, numbers in zip(fields[: 2 * count : 2], fields[2 * count :], strict=True):
        before, after = (blob[:12] if blob.strip("0") else "" for blob in raw.split()[2:4])
        added, removed, path = numbers.split("\t", 2)
        lines = (0, 0) if added == "-" else (int(added), int(removed))
        changes.append(FileChange(path=path, added=lines[0], removed=lines[1], before=before, after=after))
    return tuple(changes)
