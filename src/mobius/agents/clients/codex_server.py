"""Ask `codex app-server` what `codex exec` won't tell: the login, the settings in force, and a hook's hash."""

import json
import subprocess
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from mobius import process

TIMEOUT = 60


def ask(argv: Sequence[str], folder: Path, env: Mapping[str, str], method: str, **params: object) -> dict[str, Any]:
    """The call's result, or nothing if this version of Codex gives none."""
    messages = [
        {"id": 0, "method": "initialize", "params": {"clientInfo": {"name": "mobius", "version": "1"}}},
        {"method": "initialized"},
        {"id": 1, "method": method, "params": params},
    ]
    result: dict[str, Any] = {}
    pipe = subprocess.PIPE

    def converse(child: "subprocess.Popen[bytes]") -> None:
        assert child.stdin and child.stdout
        with suppress(OSError, ValueError), child.stdin, child.stdout:
            child.stdin.write("".join(f"{json.dumps(message)}\n" for message in messages).encode())
            child.stdin.flush()
            for reply in map(json.loads, child.stdout):
                if reply.get("id") == 1:
                    return result.update(reply.get("result", {}))

    with process.guarded(
        [*argv, "app-server"], folder, env, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL
    ) as child:
        reader = threading.Thread(target=converse, args=(child,), daemon=True)
        reader.start()
        reader.join(TIMEOUT)
    return result
