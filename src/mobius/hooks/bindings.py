"""Which session holds which seat. A code and a binding are both links to the seat's folder, so one rename binds."""

# ruff: noqa: PTH104, PTH108, PTH115, PTH208 - pathlib is slow to import

from __future__ import annotations

import os

CODE_PREFIX = "mobius-join-"
CODE_PATTERN = CODE_PREFIX + "[0-9a-f]{8}"
CLEARED = "cleared"
"""In place of a code, between the end of a cleared session and the start of the one that follows it."""


def links_folder(home: str) -> str:
    return f"{home}/live/links"


def code_link(home: str, client: str, code: str) -> str:
    return f"{links_folder(home)}/{client}.code.{code}"


def session_link(home: str, client: str, session: str) -> str:
    return f"{links_folder(home)}/{client}.session.{session.encode(errors='replace').hex()[:200]}"


def seat_of(link: str) -> str | None:
    try:
        return os.readlink(link)
    except OSError:
        return None


def links_to(home: str, seat: str) -> list[str]:
    folder = links_folder(home)
    links = [f"{folder}/{name}" for name in sorted(os.listdir(folder))] if os.access(folder, os.F_OK) else []
    return [link for link in links if seat_of(link) == seat]


def move(source: str, target: str) -> bool:
    """Of two who try at once, one succeeds."""
    try:
        os.rename(source, target)
    except FileNotFoundError:
        return False
    return True


def remove(link: str) -> None:
    try:  # noqa: SIM105 - contextlib is slow to import
        os.unlink(link)
    except FileNotFoundError:
        pass
