"""Record the user's tree as it is now, through an index of our own."""

import os
import re
import shutil
from collections.abc import Collection, Iterable, Sequence
from glob import glob
from pathlib import Path

from mobius.errors import UsageError
from mobius.loop.workspace.git import Git, joined, split
from mobius.loop.workspace.records import LeftOut
from mobius.loop.workspace.scan import HUGE, LITTER, open_nested, reason_to_leave_out, scan, within

MAX_FILES = 50_000
MAX_BYTES = 2 * 2**30
"""Both count only what git doesn't track already."""


def snapshot(git: Git, *, has_git: bool, copied: Collection[str]) -> tuple[str, list[LeftOut]]:
    """The tree, and what was left out of it. `git.index` is made anew, and ends up holding that tree."""
    assert git.index and git.git_dir
    fresh_index(git.index, git.git_dir / "index")
    _trust_the_disk(git)
    found = scan(git) if has_git else open_nested(git, scan(git))
    reasons = {path: reason_to_leave_out(git.folder, path) for path in found.new if not within(path, copied)}
    new = [path for path, reason in reasons.items() if not reason]
    _refuse_too_much(git.folder, (git.folder / path for path in new))
    git.stage([*found.changed, *new])
    return git.text("write-tree"), [LeftOut(path=shown(path), reason=why) for path, why in reasons.items() if why]


def fresh_index(index: Path, like: Path) -> None:
    index.with_name(f"{index.name}.lock").unlink(missing_ok=True)
    index.unlink(missing_ok=True)
    if like.exists():
        shutil.copy2(like, index)  # with its time, by which git knows the entries that it must read again


def shown(path: str) -> str:
    """A file name as text, even if its bytes aren't UTF-8."""
    return os.fsencode(path).decode(errors="backslashreplace")


def _trust_the_disk(git: Git) -> None:
    """Undo the ways in which an index hides files: assume-unchanged, skip-worktree and submodules."""
    assumed, skipped, submodules = [], [], []
    for entry in split(git.run("ls-files", "-z", "-v", "--stage")):
        facts, path = entry.split("\t", 1)
        if facts[0].islower():
            assumed.append(path)
        if facts[0] in "Ss" and os.path.lexists(git.folder / path):
            skipped.append(path)
        if facts[2:8] == "160000" and (git.folder / path / ".git").exists():
            submodules.append(path)
    for flag, paths in ("--no-assume-unchanged", assumed), ("--no-skip-worktree", skipped):
        if paths:
            git.run("update-index", flag, "-z", "--stdin", stdin=joined(paths))
    for path in submodules:
        tracked = split(Git(git.folder / path).run("ls-files", "-z", "--recurse-submodules"))
        git.stage([path, *(f"{path}/{name}" for name in tracked)])


def write_excludes(file: Path, root: Path, private: Iterable[str]) -> None:
    """The user's own global ignore rules, which this file displaces, and then ours."""
    default = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "git/ignore"
    theirs = root / (Git(root).ask("config", "--path", "core.excludesFile") or default)
    places = [*private, *(config.parent.name for config in root.glob("*/pyvenv.cfg"))]
    if (home := file.parent.parent).is_relative_to(root):  # Mobius's own data, where the user keeps it in the project
        places.append(str((home.parent if home.name == "tickets" and home.parent != root else home).relative_to(root)))
    ours = [*LITTER, *("/" + re.sub(r"([\\*?\[ ])", r"\\\1", place) for place in places)]
    file.write_bytes((theirs.read_bytes() if theirs.is_file() else b"") + os.fsencode("\n".join(["", *ours, ""])))


def find_copies(root: Path, patterns: Sequence[str]) -> tuple[str, ...]:
    found: set[str] = set()
    for pattern in patterns:
        matches = glob(pattern, root_dir=root, recursive=True, include_hidden=True)  # noqa: PTH207
        paths = {os.path.relpath(root / match, root) for match in matches}
        if not paths:
            raise UsageError(f"--copy {pattern} matches nothing in {root}.", "Give a path from the project's top.")
        if any(path.split("/")[0] in ("..", ".") for path in paths):
            raise UsageError(f"--copy {pattern} isn't inside {root}.", "Name files or folders within the project.")
        found |= {path for path in paths if ".git" not in path.split("/")}
    return tuple(sorted(path for path in found if not within(os.path.dirname(path), found)))  # noqa: PTH120


def refuse_unfit_folder(root: Path) -> None:
    """Before git walks a plain folder, which could take minutes."""
    if Path.home().resolve().is_relative_to(root):
        raise UsageError(
            f"{root} holds your whole home folder, and agents would work directly in it.",
            "Run Mobius in the folder of one project.",
        )

    def files() -> Iterable[Path]:
        for parent, folders, names in os.walk(root):
            folders[:] = [] if "pyvenv.cfg" in names else [name for name in folders if name not in (*LITTER, ".git")]
            yield from (Path(parent, name) for name in names)

    _refuse_too_much(root, files())


def _refuse_too_much(root: Path, files: Iterable[Path]) -> None:
    total = 0
    for count, file in enumerate(files):
        size = file.lstat().st_size if os.path.lexists(file) else 0
        total += size if size <= HUGE else 0
        if count >= MAX_FILES or total > MAX_BYTES:
            raise UsageError(
                f"{root} has over {MAX_FILES:,} files or {MAX_BYTES // 2**30} GB that git doesn't track: "
                "too much to snapshot.",
                "Run Mobius in a smaller folder, or in a git repository whose .gitignore names the bulk.",
            )
