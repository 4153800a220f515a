"""Finds the rule packs, and keeps them ready, so that a fresh process needn't read TOML."""

import marshal
import os
from collections import namedtuple
from contextlib import suppress
from functools import lru_cache
from typing import Any

from mobius.errors import MobiusError
from mobius.shell.verdict import Place

BUILT_IN = os.path.join(os.path.dirname(__file__), "rules")

Rule = namedtuple("Rule", "id category risk forbidden reason alternative match unless text unless_text unless_env")
Wrapper = namedtuple("Wrapper", "after valued skip shell script chdir remote mounts")

Index = dict[str, bytes]
"""For each program, marshalled: its rules, its wrappers, and whether its arguments are plain data."""


class Packs:
    def __init__(self, index: Index) -> None:
        self._index = index

    def __contains__(self, program: str) -> bool:
        return program in self._index

    def about(self, program: str) -> tuple[list[Rule], list[Wrapper], bool]:
        rules, wrappers, plain = marshal.loads(self._index[program]) if program in self._index else ((), (), False)
        return [Rule(*rule) for rule in rules], [Wrapper(*wrapper) for wrapper in wrappers], plain


def pack_files(place: Place) -> list[str]:
    """The built-in packs, then the user's. Raises MobiusError if a folder that the user named can't be read."""
    default = os.path.join(place.mobius_home, "rules")
    files: list[str] = []
    for folder in (BUILT_IN, *((default,) if place.rule_folders is None else place.rule_folders)):
        if folder != default or os.path.lexists(folder):
            names = sorted(name for name in os.listdir(folder) if name.lower().endswith(".toml") and name[0] != ".")
            files += [os.path.join(folder, name) for name in names]
    return files


def load_packs(place: Place) -> Packs:
    try:
        files = tuple(pack_files(place))
        reader = os.path.join(os.path.dirname(__file__), "pack_format.py")
        # The change time can't be set back, so no edit goes unnoticed.
        stamp = tuple((s.st_ino, s.st_size, s.st_ctime_ns) for s in map(os.stat, (reader, *files)))
        return Packs(_index(files, stamp, os.path.join(place.mobius_home, "rules.cache")))
    except OSError as error:
        raise MobiusError(
            f"Can't read the rules at {error.filename}: {error.strerror}.", "Mend or remove it."
        ) from error


@lru_cache(maxsize=4)
def _index(files: tuple[str, ...], stamp: tuple[tuple[int, ...], ...], cache: str) -> Index:
    with suppress(OSError, ValueError, EOFError, TypeError), open(cache, "rb") as file:
        saved: tuple[Any, Index] = marshal.loads(file.read())
        if saved[0] == (files, stamp):
            return saved[1]
    from pathlib import Path

    from mobius.home import write_private
    from mobius.shell.pack_format import build_index

    index = build_index(files)
    with suppress(OSError):
        os.makedirs(os.path.dirname(cache), mode=0o700, exist_ok=True)
        write_private(Path(cache), marshal.dumps(((files, stamp), index)))
    return index
