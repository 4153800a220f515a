"""Give the workspace a Python environment that imports the workspace's code.

A twin of a virtual environment has its own scripts and its own, nearly empty, site-packages. It reads the user's
packages through a `.pth` line, so it is made in a moment at any size, and installers, which write only to their own
site-packages, leave the user's alone. The files that make an install editable are copied and pointed at the workspace.
"""

import os
import re
import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path

from mobius import process
from mobius.loop.workspace.moves import Moves

_EDITABLE = ("*.pth", "*.egg-link", "__editable__*.py", "_*editable*.py")
_SITES = "import site; print(*site.getsitepackages(), site.getusersitepackages(), sep='\\n')"


def is_venv(path: Path) -> bool:
    return (path / "pyvenv.cfg").is_file() and (path / "bin").is_dir()


def find_venvs(root: Path, env: Mapping[str, str], commands: str) -> list[Path]:
    """The active one first, then the project's, then those on PATH or named by a path in `commands`."""
    places = [env.get("VIRTUAL_ENV"), env.get("UV_PROJECT_ENVIRONMENT"), ".venv", "venv"]
    places += [str(config.parent) for depth in ("*", "*/.venv") for config in sorted(root.glob(f"{depth}/pyvenv.cfg"))]
    places += [folder.removesuffix("/bin") for folder in env.get("PATH", "").split(":") if folder.startswith("/")]
    for named in re.findall(r"""'([^']+)/bin/|"([^"]+)/bin/|([^\s'"=;&|(]+)/bin/""", commands):
        places.append(os.path.expanduser("".join(named)))  # noqa: PTH111
    paths = (Path(os.path.normpath(root / place)) for place in places if place)
    return list(dict.fromkeys(path for path in paths if is_venv(path)))


def make_twin(venv: Path, twin: Path, moves: Moves) -> None:
    (twin / "bin").mkdir(parents=True)
    shutil.copy(venv / "pyvenv.cfg", twin)
    (twin / ".gitignore").write_text("*\n")
    for script in (venv / "bin").iterdir():
        if script.is_file():
            _copy_script(script, twin / "bin" / script.name, moves)
    if (venv / "lib64").is_symlink():
        (twin / "lib64").symlink_to("lib")
    for site in venv.glob("lib*/*/site-packages"):
        own = twin / site.relative_to(venv)
        if site.resolve().relative_to(venv.resolve()) == site.relative_to(venv):
            own.mkdir(parents=True)
            for file in _editable_files(site):
                moves.copy_text(file, own / file.name)
            # Named to be read first, since the other .pth files may import from the user's packages.
            (own / "!mobius.pth").write_bytes(os.fsencode(f"{site}\n"))


def editable_folders(root: Path, env: Mapping[str, str]) -> list[str]:
    """Where a Python that is no virtual environment (conda, pyenv, --user) imports the project from."""
    python = shutil.which("python", path=env.get("PATH")) or shutil.which("python3", path=env.get("PATH"))
    if not python or not any((root / name).exists() for name in ("pyproject.toml", "setup.py")):
        return []
    sites = process.run([python, "-B", "-c", _SITES], cwd=Path("/"), env=env, timeout=30).stdout.splitlines()
    folders = []
    for file in (file for site in sites for file in _editable_files(Path(site))):
        for found in re.findall(rf"{re.escape(str(root))}(?:/[^'\"\n]*)?(?=['\"\n]|$)", os.fsdecode(file.read_bytes())):
            # A finder names the package itself, and a .pth file the folder that holds it.
            folders.append(str(Path(found.removesuffix("/__init__.py")).parent) if file.suffix == ".py" else found)
    return [folder for folder in dict.fromkeys(folders) if Path(folder).is_relative_to(root)]


def _editable_files(site: Path) -> set[Path]:
    return {file for pattern in _EDITABLE for file in site.glob(pattern) if file.is_file()}


def _copy_script(script: Path, copy: Path, moves: Moves) -> None:
    if re.fullmatch(r"(python|pypy)[\d.]*t?", script.name):
        target = script.readlink() if script.is_symlink() else None
        if target is None:
            shutil.copy(script, copy)
        else:
            copy.symlink_to(target if len(target.parts) == 1 else script.resolve())
    elif script.stat().st_size > 2**18:  # a compiled tool; a link would let an installer write through it
        copy.write_bytes(os.fsencode(f'#!/bin/sh\nexec {shlex.quote(str(script))} "$@"\n'))
        copy.chmod(0o755)
    else:
        moves.copy_text(script, copy)
        first, _, rest = copy.read_bytes().partition(b"\n")
        python = re.fullmatch(rb"#!(/.*/bin/python[\d.]*)( -\w+)?", first)
        if python and (b" " in python[1] or len(first) > 127):
            # The kernel can't read such a line (macOS keeps user data under a path with a space). pip does the same.
            start = b"#!/bin/sh\n'''exec' \"%s\"%s \"$0\" \"$@\"\n' '''\n" % (python[1], python[2] or b"")
            copy.write_bytes(start + rest)
