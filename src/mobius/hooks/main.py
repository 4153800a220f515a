"""`mobius-hook CLIENT`: the client's payload on stdin, its answer on stdout."""

from __future__ import annotations

import json
import os
import sys

from mobius.hooks import payloads

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MAX_PAYLOAD = 64 * 2**20
"""Bytes."""


def main() -> None:
    arguments, gate = sys.argv[1:], os.environ.get("MOBIUS_GATE")
    if len(arguments) == 3 and arguments[0] == "--gate":
        _, gate, *arguments = arguments
    if len(arguments) != 1 or arguments[0] not in payloads.CLIENTS:
        sys.exit(f"Usage: mobius-hook {'|'.join(payloads.CLIENTS)} < PAYLOAD")
    try:
        payload = json.loads(sys.stdin.buffer.read(MAX_PAYLOAD))
        event = payload["hook_event_name"]
    except (ValueError, LookupError, TypeError, RecursionError):
        # Exit 1 reports the fault and blocks nothing. Exit 2 after a Stop would hold the user's session for ever.
        sys.exit("error: the input is not a hook's JSON payload.\nSet the hook up with: mobius attach CLIENT")
    print(json.dumps(before_tool(arguments[0], payload, gate) if event in payloads.BEFORE_TOOL else {}))


def before_tool(client: str, payload: dict[str, Any], gate: str | None) -> dict[str, Any]:
    try:
        for question in payloads.questions(payload):
            if stopped := _judge(client, question, gate):
                return payloads.verdict(client, *stopped)
    except Exception as error:  # a client runs the tool when its hook crashes
        return payloads.verdict(client, "deny", f"Mobius couldn't judge this: {error!r}")
    return {}


def _judge(client: str, question: dict[str, Any], gate: str | None) -> tuple[str, str] | None:
    if gate:
        from mobius.hooks import relay

        refusal = relay.refusal(gate, question)
        return ("deny", refusal) if refusal else None

    from mobius.hooks import alone

    # Asked with nobody there, Claude refuses, but Codex runs the tool and Gemini ends its turn in silence.
    return alone.judge(question, can_ask=client == "claude")
