"""Which files under a path exist nowhere else."""

import os

from mobius.shell.case import Case
from mobius.shell.marks import quoted
from mobius.shell.names import is_cache, is_disposable
from mobius.shell.repo import Repo
from mobius.shell.zones import within

_WORDS = {
    "unstaged": "uncommitted changes in",
    "staged": "uncommitted changes in",
    "untracked": "the untracked",
    "ignored": "the ignored, irreplaceable",
    "unversioned": "the only copy of",
}


def unsaved(case: Case, path: str) -> list[tuple[str, str]]:
    """Kind and name of each thing at or under a path in the project that couldn't be had back."""
    project = case.zones.project or "/"
    if not os.path.exists(path) or os.path.islink(path) or (os.path.isfile(path) and not os.path.getsize(path)):
        return []
    relative = os.path.relpath(path, project)
    if is_cache(relative) or path in case.missing or _has_copy(case, path, path):
        return []
    repo = case.repo(path)
    if repo is None:
        folder = "/" if os.path.isdir(path) else ""
        return [] if is_disposable(relative + folder, ignored=False) else [("unversioned", relative)]
    if repo.root == path:
        return [] if is_disposable(relative + "/", ignored=False) else [("unversioned", relative + "/.git")]
    wanted = os.path.relpath(path, repo.root)
    found = []
    for kind, name in repo.changes("unstaged", "staged", "untracked", "ignored"):
        if within(name.rstrip("/"), wanted):
            found.append((kind, name))
        elif within(wanted, name):
            found.append((kind, wanted))
    return precious(case, repo, found, path)


def precious(case: Case, repo: Repo, changes: list[tuple[str, str]], going: str | None = None) -> list[tuple[str, str]]:
    """The changes that are neither scratch nor copied earlier on the line."""
    return [
        (kind, name)
        for kind, name in changes
        if (kind in ("unstaged", "staged") or not is_disposable(name, ignored=kind == "ignored"))
        and not _has_copy(case, os.path.join(repo.root, name), going)
    ]


def _has_copy(case: Case, path: str, going: str | None) -> bool:
    """Whether a copy outlives the folder that is `going`. From here on, that copy is the only one."""
    for source, copy in case.copied.items():
        if within(path, source) and not within(copy, going):
            case.moved[copy] = source
            return True
    return False


def describe(lost: list[tuple[str, str]]) -> str:
    names = list({name: f"{_WORDS[kind]} {quoted(name)}" for kind, name in lost}.values())
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
