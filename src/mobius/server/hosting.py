"""Keep a server up for a run's open seats: whichever this machine has, or else one inside the run."""

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from mobius.api import Mobius
from mobius.errors import Conflict, MobiusError
from mobius.home import write_private
from mobius.loop.workspace.lock import hold
from mobius.remote.addresses import announced, running
from mobius.server.listening import Listener, listen

LOOK_EVERY = 1
"""Seconds between looks at whether another process still serves."""
FAREWELL = 5
"""The most seconds for which the server stays, after the run, to tell its workers how it ended."""


@contextmanager
def hosting(mobius: Mobius, ticket: str) -> Iterator[None]:
    """An address is announced on entry. The web framework loads meanwhile, so the first turn doesn't wait for it."""
    ended, stack = threading.Event(), ExitStack()

    def host(listener: Listener | None) -> None:
        with stack:
            while not listener and not ended.wait(LOOK_EVERY):
                with suppress(MobiusError):
                    listener = _take_over(mobius, stack)
            if listener:
                _serve(mobius, ticket, listener, ended)

    thread = threading.Thread(target=host, args=(_take_over(mobius, stack),), name="mobius-hosting", daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


def _take_over(mobius: Mobius, stack: ExitStack) -> Listener | None:
    """On the port that was used last, which is the one in earlier invites."""
    with hold(mobius.home / "port.lock", Conflict("Another run is starting a server.", "Try again.")):
        if running(mobius.home):
            return None
        remembered = mobius.home / "port"
        try:
            listener = listen(mobius.home, port=int(remembered.read_text()))
        except (FileNotFoundError, MobiusError):
            listener = listen(mobius.home, port=0)
            write_private(remembered, str(listener.socket.getsockname()[1]).encode())
        stack.enter_context(announced(mobius.home, listener.address))
        return listener


def _serve(mobius: Mobius, ticket: str, listener: Listener, ended: threading.Event) -> None:
    from mobius.server.context import Service
    from mobius.server.serving import serving

    service = Service(mobius)
    with serving(service, listener):
        ended.wait()
        deadline = time.monotonic() + FAREWELL
        while any(one == ticket for one, _ in service.attending.copy()) and time.monotonic() < deadline:
            if mobius.forge.state(ticket).phase == "open":
                break
            time.sleep(0.02)
