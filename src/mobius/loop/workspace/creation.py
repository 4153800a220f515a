"""Lay out a new workspace, from the user's tree or from a bundle."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from mobius.errors import Conflict, UsageError
from mobius.home import private_folder, write_private
from mobius.loop.workspace import bundles
from mobius.loop.workspace.git import Git
from mobius.loop.workspace.history import History, State
from mobius.loop.workspace.records import Layout
from mobius.loop.workspace.scan import ignored_sources, scan
from mobius.loop.workspace.snapshot import find_copies, refuse_unfit_folder, snapshot, write_excludes
from mobius.loop.workspace.worktree import delete
from mobius.project import Project


def branch_taken(project: Project, ticket: str) -> bool:
    """Whether the repository has refs of a ticket by this name, perhaps from another MOBIUS_HOME."""
    patterns = f"refs/heads/mobius/{ticket}", f"refs/mobius/{ticket}"
    return project.has_git and bool(Git(project.root).text("for-each-ref", "--count=1", *patterns))


def from_project(folder: Path, project: Project, ticket: str, in_place: bool, copy: Sequence[str]) -> Layout:
    root = project.root
    copied = find_copies(root, copy)
    if not project.has_git:
        refuse_unfit_folder(root)
    _claim(folder, ticket)
    if branch_taken(project, ticket):
        raise Conflict(f"This repository already has a branch mobius/{ticket}.", "Choose another name with --ticket.")
    in_place = in_place or not project.has_git
    if not in_place and Git(root).ask("show-ref", "--verify", "refs/heads/mobius"):
        raise Conflict(
            f"git can't make the branch mobius/{ticket} while there is a branch called mobius.",
            "Rename it (git branch -m mobius OTHER), or use --in-place.",
        )
    git_dir, repository = _git_dirs(root) if project.has_git else (None, _new_repository(folder, "sha1"))
    write_excludes(folder / "excludes", root, copied)
    git = Git(root, git_dir or repository, folder / "draft", folder / "excludes")
    tree, left_out = snapshot(git, has_git=project.has_git, copied=copied)
    base = git.commit(tree, git.ask("rev-parse", "--verify", "--quiet", "HEAD"), f"Snapshot for ticket {ticket}")
    layout = Layout(
        ticket=ticket,
        source=root,
        source_git_dir=git_dir,
        repository=repository,
        in_place=in_place,
        base=base,
        base_tree=tree,
        copied=copied,
        left_out=tuple(left_out),
    )
    state = State(base, tree)
    if in_place:
        History(folder, layout).advance(replace(state, ignored=sorted(ignored_sources(root, scan(git).ignored))))
    else:
        History(folder, layout).save(state)
    return _saved(folder, layout)


def from_bundle(folder: Path, ticket: str, data: bytes, tip: str, local: Project | None) -> Layout:
    """The commits go in a repository of the ticket's own, so that a worker's clone gains nothing."""
    bundle = bundles.read(data, tip)
    _claim(folder, ticket)
    repository = _new_repository(folder, "sha1" if len(tip) == 40 else "sha256")
    (repository / "shallow").write_text(f"{bundle.base}\n")
    git = Git(folder, repository)
    bundles.take(git, bundle, bundle.base, tip, bundle.base)
    write_excludes(folder / "excludes", local.root if local else repository, ())
    layout = Layout(
        ticket=ticket,
        source=local.root if local else None,
        source_git_dir=_git_dirs(local.root)[0] if local and local.has_git else None,
        repository=repository,
        in_place=False,
        base=bundle.base,
        base_tree=git.tree_of(bundle.base),
    )
    History(folder, layout).save(State(tip, git.tree_of(tip)))
    return _saved(folder, layout)


def _claim(folder: Path, ticket: str) -> None:
    if (folder / "layout.json").exists():
        raise Conflict(f"Ticket {ticket} has a workspace already.", "Resume it, or choose another name with --ticket.")
    private_folder(folder)
    if "/" in ticket or Git(folder).ask("check-ref-format", f"refs/heads/mobius/{ticket}") is None:
        raise UsageError(f"git can't name a branch after {ticket!r}.", "Use letters, digits and hyphens.")


def _saved(folder: Path, layout: Layout) -> Layout:
    write_private(folder / "layout.json", layout.model_dump_json().encode())
    return layout


def _git_dirs(root: Path) -> tuple[Path, Path]:
    own, common = Git(root).text("rev-parse", "--git-dir", "--git-common-dir").split("\n")
    return (root / own).resolve(), (root / common).resolve()


def _new_repository(folder: Path, object_format: str) -> Path:
    repository = folder / "git"
    delete(repository)
    Git(folder).run("init", "--quiet", "--bare", "--template=", f"--object-format={object_format}", str(repository))
    with (repository / "config").open("a") as config:
        config.write("[core]\n\tautocrlf = false\n")
    return repository
