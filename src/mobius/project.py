"""Which project a folder belongs to."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Project:
    """A repository with all its worktrees, or a plain folder."""

    id: str
    """The same from every worktree: the path of the main checkout, or of the plain folder."""
    root: Path
    """The top of the checkout that was asked about."""
    has_git: bool


def find_project(folder: Path) -> Project:
    """Reads git's own files (see gitrepository-layout), which spares every command a subprocess."""
    folder = folder.resolve()
    for root in (folder, *folder.parents):
        marker = root / ".git"
        if (marker / "HEAD").is_file():
            return Project(str(root), root, has_git=True)
        if marker.is_file():
            return Project(str(_main_checkout(marker)), root, has_git=True)
    return Project(str(folder), folder, has_git=False)


def _main_checkout(marker: Path) -> Path:
    git_dir = marker.parent / marker.read_text().removeprefix("gitdir:").strip()
    pointer = git_dir / "commondir"
    if not pointer.is_file():  # a submodule is a project of its own
        return marker.parent
    common = (git_dir / pointer.read_text().strip()).resolve()
    return common.parent if common.name == ".git" else common
