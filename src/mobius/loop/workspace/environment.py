"""What a fresh worktree lacks: `--copy` files, Python's environments and build products, and `node_modules`."""

import os
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from mobius.loop.workspace import venvs
from mobius.loop.workspace.git import Git, clean_environment, split
from mobius.loop.workspace.history import History
from mobius.loop.workspace.moves import Moves
from mobius.loop.workspace.worktree import delete
from mobius.records import Record

_SEARCH_PATHS = ("PATH", "PYTHONPATH", "NODE_PATH", "MYPYPATH", "UV_PROJECT_ENVIRONMENT", "UV_PROJECT", "UV_PYTHON")


class Environment(Record):
    places: dict[str, str] = {}
    """Each of the user's folders, and ours that stands in for it."""
    venv: str | None = None
    python_path: tuple[str, ...] = ()

    def variables(self, path: Path) -> dict[str, str]:
        env, moves = clean_environment(), Moves(self.places)
        env |= {name: moves.text(env[name]) for name in _SEARCH_PATHS if name in env}
        # No bytecode: it could go stale within a second, and some would be written among the user's packages.
        env |= {"PWD": str(path), "PYTHONDONTWRITEBYTECODE": "1"}
        if self.venv:
            search = env.get("PATH", os.defpath).split(":")
            first = [] if f"{self.venv}/bin" in search else [f"{self.venv}/bin"]
            # uv doesn't see the packages that a twin borrows, and would fetch them all before each `uv run`.
            env |= {"VIRTUAL_ENV": self.venv, "PATH": ":".join(first + search), "UV_NO_SYNC": "1"}
        if self.python_path:
            env["PYTHONPATH"] = ":".join(filter(None, (env.get("PYTHONPATH"), *self.python_path)))
        return env


def build(history: History, commands: str, say: Callable[[str], None]) -> Environment:
    """Each part is made aside and then moved into place, so that doing this again adds only what is missing."""
    root, path = history.layout.source, history.path
    if history.layout.in_place:
        return Environment()
    env = clean_environment()
    found = venvs.find_venvs(root or path, env, commands)
    twins = {venv: _twin_path(history, venv, number) for number, venv in enumerate(found) if not _ours(history, venv)}
    places = {str(root): str(path)} if root else {}
    for venv, twin in twins.items():
        places |= {str(venv): str(twin), str(venv.resolve()): places.get(str(venv.resolve()), str(twin))}
    moves, draft = Moves(places), history.folder / "copying"
    for venv, twin in twins.items():
        if not os.path.lexists(twin):
            delete(draft)
            venvs.make_twin(venv, draft, moves)
            _move(draft, twin)
    for name in (*history.layout.copied, *_dependencies(history)) if root else ():
        if root and (root / name).exists() and not os.path.lexists(path / name):
            delete(draft)
            if (root / name).is_dir():
                say(f"copying {name}")
                moves.copy_tree(root / name, draft, root)
            else:
                shutil.copy2(root / name, draft)
            _move(draft, path / name)
    main = next(iter(twins.values()), None)
    python_path = () if main or not root else tuple(map(moves.text, venvs.editable_folders(root, env)))
    return Environment(places=places, venv=str(main) if main else None, python_path=python_path)


def _ours(history: History, venv: Path) -> bool:
    return venv.is_relative_to(history.folder)


def _twin_path(history: History, venv: Path, number: int) -> Path:
    root = history.layout.source
    if root and venv.is_relative_to(root) and venv != root:
        return history.path / venv.relative_to(root)
    return history.folder / "venvs" / f"{number}-{venv.name}"


def _move(draft: Path, place: Path) -> None:
    place.parent.mkdir(parents=True, exist_ok=True)
    draft.rename(place)


def _dependencies(history: History) -> Iterator[str]:
    """Untracked paths of the user's that the code can't be imported without."""
    root = history.layout.source
    assert root
    if not history.layout.source_git_dir:
        yield "node_modules"
        return
    # Against our index, in which a submodule's files are plain files.
    index = history.git(history.state.tree).index
    git = Git(
        root, history.layout.source_git_dir, index if history.layout.repository.parent != history.folder else None
    )
    for name in split(git.run("ls-files", "-z", "--others", "--directory")):
        path = root / name
        if path.name == "node_modules" or path.suffix == ".egg-info":
            yield name.rstrip("/")
        elif name == "build/":  # setuptools' strict editable install is a tree of links here
            yield from (f"build/{links.name}" for links in path.glob("__editable__.*"))
        elif (path.suffix in (".so", ".dylib") or path.name in ("_version.py", "version.py")) and "/" in name:
            yield name
