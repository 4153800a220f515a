"""The worktree's entry in the repository (see gitrepository-layout), which is what the agents' own git uses."""

import filecmp
import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path

from mobius.loop.workspace.git import Git, parents

_HALF_DONE = frozenset(
    ("MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "rebase-merge", "rebase-apply", "sequencer", "index.lock")
)


def git_dir(repository: Path, path: Path) -> Path | None:
    """Found from the repository's side, since an agent can rewrite the worktree's `.git`. None if either is gone."""
    return _entry(repository, path) if path.is_dir() else None


def attach(git: Git, path: Path, commit: str) -> None:
    """Register `path` as a worktree, leaving any files in it alone."""
    assert git.git_dir
    path.mkdir(exist_ok=True)
    if _entry(git.git_dir, path):
        return
    # git adds only an empty folder, so one is added and its entry is pointed at ours.
    empty = path.with_name("mobius-worktree")
    detach(git.git_dir, empty)
    git.run("worktree", "add", "--quiet", "--no-checkout", "--detach", str(empty), commit)
    entry = _entry(git.git_dir, empty)
    assert entry
    (entry / "gitdir").write_bytes(os.fsencode(f"{path}/.git\n"))
    delete(empty)


def put_on_branch(git: Git, branch: str) -> None:
    """And clear what an agent's git left half done."""
    assert git.git_dir
    for name in _HALF_DONE.intersection(os.listdir(git.git_dir)):  # noqa: PTH208
        delete(git.git_dir / name)
    if (git.git_dir / "reftable").is_dir():
        git.run("symbolic-ref", "HEAD", f"refs/heads/{branch}")
    else:
        _ensure(git.git_dir / "HEAD", f"ref: refs/heads/{branch}\n")
    _ensure(git.folder / ".git", f"gitdir: {git.git_dir}\n")


def share_index(git: Git) -> None:
    """Make the worktree's own index a copy of `git`'s."""
    assert git.git_dir and git.index
    theirs, draft = git.git_dir / "index", git.git_dir / "index.mobius"
    if not theirs.exists() or not filecmp.cmp(git.index, theirs):
        shutil.copy2(git.index, draft)
        draft.replace(theirs)


def detach(repository: Path, path: Path) -> None:
    """Not `git worktree prune`, which would also drop the user's own worktrees on a disk that isn't mounted."""
    delete(path)
    if entry := _entry(repository, path):
        delete(entry)


def delete(path: Path) -> None:
    """Remove whatever is there, read-only folders too, following no link."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    shutil.rmtree(path, ignore_errors=True)
    if path.exists():
        path.chmod(stat.S_IRWXU)
        for child in path.iterdir():
            delete(child)
        path.rmdir()


def delete_files(root: Path, paths: list[str]) -> None:
    """And the folders that this leaves empty."""
    for path in paths:
        with suppress(OSError):
            delete(root / path)
            for parent in reversed(parents(path.rstrip("/"))):
                (root / parent).rmdir()


def _entry(repository: Path, path: Path) -> Path | None:
    for pointer in repository.glob("worktrees/*/gitdir"):
        with suppress(FileNotFoundError):  # another ticket's, being removed
            if os.path.normpath(pointer.parent / os.fsdecode(pointer.read_bytes()).rstrip("\n")) == f"{path}/.git":
                return pointer.parent
    return None


def _ensure(file: Path, text: str) -> None:
    if not file.is_file() or file.read_bytes() != os.fsencode(text):
        delete(file)
        file.write_bytes(os.fsencode(text))
