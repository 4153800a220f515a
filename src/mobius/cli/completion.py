"""`completion`."""

from typing import Literal

from mobius.cli.app import build_app


def completion(shell: Literal["bash", "zsh", "fish"], /) -> None:
    """Print a script that completes commands and flags. Save it where your shell looks for completions."""
    print(build_app().generate_completion(prog_name="mobius", shell=shell))
