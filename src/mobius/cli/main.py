"""The entry point: run one command, and turn whatever goes wrong into two lines and an exit code."""

import gc
import os
import sys

from mobius.cli.app import COMMANDS, build_app, overview
from mobius.errors import MobiusError, UsageError


def main() -> None:
    # Start-up makes many objects and little garbage, and collecting would take a fifth of a quick command's time.
    gc.set_threshold(200_000, 20, 20)
    code = run(sys.argv[1:])
    gc.freeze()  # spares the interpreter a last collection
    sys.exit(code)


def run(argv: list[str]) -> int:
    options = argv[: argv.index("--")] if "--" in argv else argv
    debug = "--debug" in options
    try:
        _dispatch([word for word in options if word != "--debug"] + argv[len(options) :])
    except SystemExit as exit:
        return int(exit.code or 0)
    except KeyboardInterrupt:
        return _complain(MobiusError("Interrupted.", "See where things stand with: mobius status"))
    except BrokenPipeError:  # the reader, `head` for one, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except Exception as error:
        if debug:
            raise
        return _complain(_explained(error))
    return 0


def _dispatch(argv: list[str]) -> None:
    if argv in ([], ["--help"], ["-h"], ["help"]):
        return print(overview())
    if argv == ["--version"]:
        from importlib.metadata import version

        return print(version("mobius-loop"))
    _require_command(argv[0])

    from cyclopts import CycloptsError

    from mobius.cli.context import closing

    try:
        with closing():
            build_app()(argv)
    except CycloptsError as error:
        error.verbose = False
        prose = any(word.startswith("-") and " " in word.partition("=")[0] for word in argv)
        hint = "Put -- before a text that starts with a dash. " if prose else ""
        raise UsageError(str(error), f"{hint}See: mobius {argv[0]} --help") from None


def _require_command(word: str) -> None:
    names = [name for commands in COMMANDS.values() for name in commands]
    if word not in names:
        from difflib import get_close_matches

        hint = "".join(f"Did you mean `mobius {near}`? " for near in get_close_matches(word, names, 1))
        raise UsageError(f"{word!r} is not a command.", f"{hint}See: mobius --help")


def _explained(error: Exception) -> MobiusError:
    if isinstance(error, MobiusError):
        return error
    if isinstance(error, OSError):
        return MobiusError(f"{error.strerror or error}: {error.filename}" if error.filename else str(error), "")
    return MobiusError(
        f"Unexpected {type(error).__name__}: {error}", "Run it again with --debug, and report the output."
    )


def _complain(error: MobiusError) -> int:
    from mobius.text import printable

    lines = ["error: " + " ".join(error.cause.split()), error.fix or "Put that right, then try again."]
    print(printable("\n".join(lines)), file=sys.stderr)
    return error.exit_code
