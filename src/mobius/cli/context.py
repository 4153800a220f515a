"""The Mobius that a command works on."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

if TYPE_CHECKING:
    from mobius.api import Mobius

Ticket = Annotated[str | None, Parameter(help="The ticket's id. By default, this project's latest.")]

_opened = ExitStack()


def open_mobius(folder: Path = Path()) -> Mobius:
    """For the current folder. It is closed when the command ends."""
    from mobius.api import Mobius

    return _opened.enter_context(Mobius(folder))


@contextmanager
def closing() -> Iterator[None]:
    with _opened:
        yield
