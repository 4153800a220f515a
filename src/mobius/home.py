"""Where Mobius keeps its data."""

import os
from pathlib import Path


def default_home() -> Path:
    """`MOBIUS_HOME`, or else the platform's user data folder."""
    if chosen := os.environ.get("MOBIUS_HOME"):
        return Path(chosen).expanduser().absolute()
    from platformdirs import user_data_path

    return user_data_path("mobius")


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
