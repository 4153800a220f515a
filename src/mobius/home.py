"""Where Mobius keeps its data. The hook loads this on every tool call, so pathlib is imported only when used."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from pathlib import Path


def default_home() -> Path:
    """`MOBIUS_HOME`, or else the platform's user data folder."""
    from pathlib import Path

    return Path(home_path())


def home_path() -> str:
    chosen, data = os.environ.get("MOBIUS_HOME"), os.environ.get("XDG_DATA_HOME", "").strip()
    if not data.startswith("/"):  # the XDG specification has a relative one ignored
        data = "~/Library/Application Support" if sys.platform == "darwin" else "~/.local/share"
    return os.path.abspath(os.path.expanduser(chosen or f"{data}/mobius"))  # noqa: PTH100, PTH111


def private_folder(path: Path) -> Path:
    """Make a folder that only its owner can enter."""
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.chmod(0o700)
    return path


def write_private(path: Path, data: bytes) -> None:
    """Replace a file durably and in one step, readable by its owner alone."""
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}")
    with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
