"""How commands print. Results go to stdout and progress to stderr, and no text is ever obeyed by the terminal."""

import json
import sys
from typing import Annotated, Any, NoReturn

from cyclopts import Parameter

from mobius.errors import UsageError
from mobius.text import printable

NOT_SUCCESS = 3
"""The exit code of a valid answer that isn't success."""

Json = Annotated[bool, Parameter(name="--json", help="Print JSON on stdout.")]
Yes = Annotated[bool, Parameter(name=["--yes", "-y"], help="Don't ask first.")]


def show(text: str = "") -> None:
    print(printable(text), flush=True)


def progress(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def show_json(value: Any) -> None:
    """One document on one line. Records may be nested anywhere in it."""
    print(json.dumps(value, default=lambda record: record.model_dump(mode="json")), flush=True)


def on_terminal() -> bool:
    return sys.stdin.isatty() and sys.stderr.isatty()


def ask(question: str) -> str:
    print(printable(question), end=" ", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip()


def confirm(question: str, yes: bool) -> None:
    """Return only if the user agrees, now or with `--yes`."""
    if yes:
        return
    if not on_terminal():
        raise UsageError(f"{question} There is no terminal to ask on.", "To go ahead, repeat the command with --yes.")
    if ask(f"{question} [y/N]").lower() not in ("y", "yes"):
        progress("Nothing was changed.")
        not_success()


def not_success() -> NoReturn:
    raise SystemExit(NOT_SUCCESS)
