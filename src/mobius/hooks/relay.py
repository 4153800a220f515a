"""Inside a ticket: ask the process that holds the seat."""

from __future__ import annotations

import json
import socket

PATIENCE = 300
"""Seconds; less than clients give a hook, since one that times out lets the tool run."""


def refusal(address: str, question: dict[str, object]) -> str | None:
    try:
        with socket.socket(socket.AF_UNIX) as gate:
            gate.settimeout(PATIENCE)
            gate.connect(address)
            gate.sendall(json.dumps(question).encode() + b"\n")
            answer: str | None = json.loads(b"".join(iter(lambda: gate.recv(65536), b"")))["refusal"]
    except (OSError, ValueError) as error:
        return f"Mobius's gate didn't answer ({error}), so nothing may run."
    return answer
