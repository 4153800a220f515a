"""The hook's side of a live seat: bind the session that gives a code, and pass its events to the seat's keeper."""

# ruff: noqa: PTH123 - pathlib is slow to import

from __future__ import annotations

import os
import re
import sys
import time

from mobius.hooks import bindings, relay

TYPE_CHECKING = False
if TYPE_CHECKING:
    from _socket import socket

    from mobius.hooks.payloads import Json

PATIENCE = 30
"""Seconds of silence after which a keeper is given up. One that makes a hook wait keeps sending blanks."""
CLEAR_SECONDS = 10
SOCKET = "socket"
"""Relative to the seat's folder, since a socket's path holds only about 100 bytes."""


def bind(home: str, client: str, event: Json) -> str:
    """Act on a code in the prompt, or on a cleared session's successor. Returns what the user must be told, if any."""
    own = bindings.session_link(home, client, event["session"])
    if event["kind"] == "start" and event["cause"] == "clear":
        link = bindings.code_link(home, client, bindings.CLEARED)
        if bindings.seat_of(link) and time.time() - os.lstat(link).st_ctime < CLEAR_SECONDS:
            _redeem(home, link, own, event["cwd"])
    elif event["kind"] == "prompt" and (found := re.search(bindings.CODE_PATTERN, event["text"].lower())):
        problem = _redeem(home, bindings.code_link(home, client, found[0]), own, event["cwd"])
        return "" if bindings.seat_of(own) else problem
    return ""


def tell_keeper(seat: str, event: Json) -> Json:
    """The keeper is started if need be, and again if it ends before it answers. An event is safe to repeat."""
    for _ in range(2):
        try:
            return relay.exchange(_reach(seat), event)
        except ConnectionError:
            continue
    return relay.exchange(_reach(seat), event)


def _redeem(home: str, link: str, own: str, cwd: str) -> str:
    used = "Mobius: that code is used up, or is for another client. `mobius attach` gives a new one."
    if not (seat := bindings.seat_of(link)):
        return used
    folder = os.path.realpath(f"{seat}/folder")
    if not f"{os.path.realpath(cwd)}/".startswith(f"{folder}/"):
        return f"Mobius: that code is for a session in {folder}."
    if not bindings.move(link, own):
        return used
    for other in bindings.links_to(home, seat):
        if other != own:
            bindings.remove(other)
    return ""


def _reach(seat: str) -> socket:
    before, deadline = os.open(".", os.O_RDONLY), time.monotonic() + PATIENCE
    os.chdir(seat)
    try:
        while True:
            try:
                return relay.connect(SOCKET, PATIENCE)
            except (FileNotFoundError, ConnectionRefusedError):
                if time.monotonic() > deadline:
                    raise TimeoutError("it doesn't listen") from None
                if not _start_keeper(seat):
                    time.sleep(0.05)
    finally:
        os.fchdir(before)
        os.close(before)


def _start_keeper(seat: str) -> bool:
    """False if one lives already. It is handed its lock and its socket, so callers queue while it loads."""
    import fcntl
    import socket
    import subprocess

    with open("lock", "wb") as lock, socket.socket(socket.AF_UNIX) as listener:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        bindings.remove(SOCKET)
        listener.bind(SOCKET)
        listener.listen(64)
        with open("log", "ab") as log:
            subprocess.Popen(
                [sys.executable, "-m", "mobius.hooks.live.serving", seat, str(listener.fileno())],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=(lock.fileno(), listener.fileno()),
                start_new_session=True,
            )
    return True
