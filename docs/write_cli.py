"""Write cli.md from the commands themselves: `make docs`."""

import re
from pathlib import Path

from mobius.cli.app import COMMANDS, build_app

PAGE = Path(__file__).with_name("cli.md")


def reference() -> str:
    generated = build_app().generate_docs()
    commands = generated[generated.index("## mobius run") :]
    commands = re.sub(r"```console\n(.*)\n```", r"`\1`", commands)
    commands = re.sub(r"\n\n\*\*(?:Arguments|Parameters)\*\*:\n\n", "\n\n", commands)
    commands = re.sub(r"(?m)^(\* .*)\n\n(?=\* )", r"\1\n", commands)
    index = [
        f"| {group} | {', '.join(f'[{name}](#mobius-{name})' for name in names)} |" for group, names in COMMANDS.items()
    ]
    head = "# Commands\n\nWritten by `make docs`, from the commands' own help.\n\n| | |\n|---|---|"
    return "\n".join([head, *index, "", commands.rstrip(), ""])


if __name__ == "__main__":
    PAGE.write_text(reference())
