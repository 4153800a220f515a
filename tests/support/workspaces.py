"""What the workspace's tests share."""

import os

from tests.support.repos import git, write


def contents(folder, skip=(".git",)):
    """Every byte, mode and link under a folder."""
    found = {}
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name not in skip]
        for name in {*names, *folders} - set(skip):
            path = folder / parent / name
            if path.is_symlink():
                found[str(path.relative_to(folder))] = os.readlink(path)  # noqa: PTH115
            elif path.is_file():
                found[str(path.relative_to(folder))] = (path.stat().st_mode, path.read_bytes())
    return found


def git_state(repo):
    """The index byte for byte, HEAD, the stash, the settings, and every ref that isn't Mobius's."""
    own = repo / git(repo, "rev-parse", "--git-dir")
    files = {path.name: path.read_bytes() for path in own.iterdir() if path.is_file()}
    refs = [line for line in git(repo, "for-each-ref").splitlines() if "/mobius/" not in line]
    return files, refs, git(repo, "stash", "list")


def tracked(repo, commit):
    return set(git(repo, "ls-tree", "-r", "-z", "--name-only", commit).split("\0")) - {""}


def turn(workspace, files):
    """Write files as an agent would, None deleting one, and commit."""
    write(workspace.path, {name: text for name, text in files.items() if text is not None})
    for name in (name for name, text in files.items() if text is None):
        (workspace.path / name).unlink()
    return workspace.commit(workspace.tip, "Turn")


def paths(change):
    return {each.path for each in change.changes}
