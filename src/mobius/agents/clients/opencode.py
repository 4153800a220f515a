"""`opencode[:PROVIDER/MODEL]`: OpenCode."""

import json
import re
import time
from pathlib import Path
from typing import Any

from mobius.agents.base import AgentFailed
from mobius.agents.clients.client import PATIENCE, Client
from mobius.agents.clients.job import Event, Job, Launch, Session, Transcript
from mobius.agents.usage import total
from mobius.records import Usage

MAX_ATTEMPTS = 3

_GATED = ("bash", "edit", "write", "apply_patch")


class _Transcript(Transcript):
    def read(self, event: Event) -> None:
        if "sessionID" in event:
            self.session = Session(client="opencode", id=event["sessionID"])
        part = event.get("part", {})
        match event["type"]:
            case "mobius_model":
                self.model = event["model"]
            case "mobius_retry":
                self._retry(event)
            case "step_start":
                self.answer, self.ended = "", False
            case "text":
                self.answer += part["text"]
            case "tool_use":
                self.tool_calls += part["tool"] in _GATED and part["state"]["status"] == "completed"
                self.uses_tool(part["tool"], part["state"]["input"])
            case "step_finish":
                self.began, self.ended, self.error = True, part["reason"] != "tool-calls", ""
                counts = part["tokens"]
                tokens = counts["input"] + counts["output"] + counts["reasoning"] + counts["cache"]["write"]
                # It gives 0 for a model whose price it doesn't know.
                self.usage = total(self.usage, Usage(cost=part["cost"] or None, tokens=tokens))
            case "error":
                details = event["error"].get("data", {})
                self.error, self.status = (
                    f"{event['error']['name']}: {details.get('message', '')}",
                    details.get("statusCode"),
                )

    def _retry(self, event: Event) -> None:
        self.job.on_activity(f"retrying: {event['message']}")
        if event["next"] / 1000 > time.time() + PATIENCE:
            self.retry_at = event["next"] / 1000
        if self.retry_at or event["attempt"] >= MAX_ATTEMPTS:
            self.error, self.status, self.given_up = event["message"], event.get("status"), True


class OpenCode(Client):
    name = "opencode"
    package = "opencode-ai"
    login = "Run `opencode auth login`."
    transcript = _Transcript

    def launch(self, job: Job) -> Launch:
        arguments = ["run", "--format", "json"]
        arguments += ["--session", job.session.id] if job.session else ["--title", f"Mobius: {job.name}"]
        if self.model:
            arguments += ["--model", self.model]
        config = _inherited(job, "OPENCODE_CONFIG_CONTENT")
        config.setdefault("plugin", []).append(Path(__file__).with_name("opencode_plugin.js").as_uri())
        config.setdefault("experimental", {})["continue_loop_on_deny"] = True  # or a refusal ends the run unanswered
        if job.mcp:
            config.setdefault("mcp", {})["mobius"] = {"type": "local", "command": job.mcp}
        rules = {"hook": job.hook, "access": job.access, "shell": job.has_shell, "check": job.check}
        env = {
            "OPENCODE_CONFIG_CONTENT": json.dumps(config),
            "OPENCODE_PERMISSION": json.dumps(_inherited(job, "OPENCODE_PERMISSION") | _permissions(job)),
            "MOBIUS_OPENCODE_RULES": json.dumps(rules),
            "OPENCODE_PURE": "0",  # 1 would leave the plugin out
        }
        return Launch(arguments, env)


def _inherited(job: Job, variable: str) -> dict[str, Any]:
    try:
        return dict(json.loads(job.env.get(variable) or "{}"))
    except (ValueError, TypeError) as error:
        raise AgentFailed("unavailable", f"{variable} isn't a JSON object.", "Correct it, or unset it.") from error


def _permissions(job: Job) -> dict[str, Any]:
    """Only refusals, on top of the user's own rules. The plugin holds to them even where other settings would win."""
    if job.access == "none":
        return {"*": "deny"}
    if job.has_shell:
        return {}
    permissions: dict[str, Any] = {"bash": {"*": "deny"}, "webfetch": "deny", "external_directory": "deny"}
    if job.check:  # OpenCode judges each command of a list by itself
        permissions["bash"] |= {part.strip(): "allow" for part in (job.check, *re.split(r"[;&|]+", job.check))}
    return permissions | ({"edit": "deny"} if job.access == "read" else {})
