"""Which files of a folder may be sources, and reading one safely."""

import os
import stat
import subprocess
from pathlib import Path

from mobius.errors import UsageError
from mobius.evidence.documents import MAX_BYTES, Unreadable
from mobius.secrets import is_secret_file
from mobius.text import storable

MAX_FILES = 200_000

_NOT_SOURCES = {"node_modules", "__pycache__", "venv", "site-packages"}


def list_files(folder: Path, *, untracked: bool) -> list[str]:
    """Paths from `folder`: what git tracks there, or else every file that isn't hidden. None looks like a secret."""
    names = _git_files(folder, untracked)
    if names is None or (untracked and not names):  # a folder that git ignores as a whole was still asked for
        names = _walk(folder)
    _check_count(folder, len(names))
    return [name for name in names if storable(name) == name and not is_secret_file(name)]


def read_file(path: Path, name: str, max_bytes: int = MAX_BYTES) -> bytes:
    """`path` must have no link in it, since a link could lead out of the sources."""
    try:
        if os.path.realpath(path) != str(path):
            raise Unreadable(f"{name} is a link.", "Name the file that it leads to.")
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise Unreadable(f"{name} is not a regular file.", "Save its text to a file, and name that.")
        if status.st_size > max_bytes:
            raise Unreadable(f"{name} is larger than {max_bytes // 2**20} MB.", "Give the part that matters.")
        return path.read_bytes()
    except OSError as error:
        raise Unreadable(f"{name} can't be read: {error.strerror}.", "Check the path and its permissions.") from error


def _git_files(folder: Path, untracked: bool) -> list[str] | None:
    if not any((parent / ".git").exists() for parent in (folder, *folder.parents)):
        return None
    others = ["--others", "--exclude-standard"] if untracked else []
    command = ["git", "-c", "core.fsmonitor=false", "ls-files", "-z", "--cached", *others]
    listed = subprocess.run(command, cwd=folder, capture_output=True, check=False)
    if listed.returncode:
        cause = listed.stderr.decode(errors="replace").strip().partition("\n")[0]
        raise Unreadable(f"git can't list {folder}: {cause}", "Repair the repository, or name files with --source.")
    return list(dict.fromkeys(os.fsdecode(listed.stdout).split("\0")[:-1]))


def _walk(folder: Path) -> list[str]:
    names: list[str] = []
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name not in _NOT_SOURCES)
        inside = Path(parent).relative_to(folder)
        names += [str(inside / name) for name in sorted(files) if not name.startswith(".")]
        _check_count(folder, len(names))
    return names


def _check_count(folder: Path, count: int) -> None:
    if count > MAX_FILES:
        raise UsageError(f"{folder} holds more than {MAX_FILES:,} files.", "Name a smaller folder with --source.")
