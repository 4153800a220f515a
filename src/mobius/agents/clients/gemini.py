"""`gemini[:MODEL]`: Google's Gemini CLI."""

import json
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from mobius.agents.base import AgentFailed
from mobius.agents.clients.client import Client
from mobius.agents.clients.job import Event, Job, Launch, Session, Transcript
from mobius.process import Finished
from mobius.records import Usage

MAX_ATTEMPTS = 3
"""Gemini's own ten take minutes."""

_SHELL, _EDITS = "run_shell_command", ["write_file", "replace"]
_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*")|//[^\n]*|/\*.*?\*/', re.S)
_AUTH_VARIABLES = ("GEMINI_API_KEY", "GOOGLE_GENAI_USE_VERTEXAI", "GOOGLE_GENAI_USE_GCA", "GEMINI_CLI_USE_COMPUTE_ADC")
# It exits with 41 when it has no login, and otherwise with the HTTP status modulo 256.
_STATUSES = {41: 401, **{status % 256: status for status in (401, 403, 404, 429, 500, 503)}}


@dataclass
class _Transcript(Transcript):
    gated: set[str] = field(default_factory=set)

    def read(self, event: Event) -> None:
        match event["type"]:
            case "init":
                self.session, self.model = Session(client="gemini", id=event["session_id"]), event["model"]
            case "message" if event["role"] == "assistant":
                self.began = True
                self.answer += event["content"]
            case "tool_use":
                self.answer = ""
                self.uses_tool(event["tool_name"], event["parameters"])
                if event["tool_name"] in (_SHELL, *_EDITS):
                    self.gated.add(event["tool_id"])
            case "tool_result":
                self.tool_calls += event["tool_id"] in self.gated and event["status"] == "success"
            case "result":
                self.ended = event["status"] == "success"
                self.error = "" if self.ended else event.get("error", {}).get("message", "")
                stats = event["stats"]
                self.usage = Usage(tokens=stats["total_tokens"] - stats.get("cached", 0))
                # With `auto`, a small model routes and another answers.
                self.model = max(stats["models"], key=lambda model: stats["models"][model]["total_tokens"])


class Gemini(Client):
    name = "gemini"
    package = "@google/gemini-cli"
    login = "Run `gemini` and sign in, or set GEMINI_API_KEY."
    transcript = _Transcript

    def prepare(self, say: Callable[[str], None]) -> None:
        super().prepare(say)
        home = _users_home(os.environ)
        method = _users_settings(home).get("security", {}).get("auth", {}).get("selectedType")
        has_dotenv = (home / ".env").exists() or (home / ".gemini" / ".env").exists()
        if not method and not has_dotenv and not any(map(os.environ.get, _AUTH_VARIABLES)):
            raise self.logged_out()
        if os.environ.get("GEMINI_API_KEY") and method in (None, "gemini-api-key"):
            say("gemini bills GEMINI_API_KEY, and not a subscription. To use your login, run `gemini` and then /auth.")

    def launch(self, job: Job) -> Launch:
        users = _users_home(job.env)
        home = _private_home(job, users)
        settings = _users_settings(users)
        policy = job.scratch / "policy.toml"
        policy.write_text("\n".join(_toml_rule(rule) for rule in _rules(job)), encoding="utf-8")
        settings["policyPaths"] = [*(settings.get("policyPaths") or [str(users / ".gemini/policies")]), str(policy)]
        (home / ".gemini" / "settings.json").write_text(json.dumps(_with_ours(settings, job)))
        arguments = ["--output-format", "stream-json", "--skip-trust"]
        arguments += ["--approval-mode", "auto_edit" if job.access == "edit" else "default"]
        if self.model:
            arguments += ["--model", self.model]
        if job.session:
            arguments += ["--resume", job.session.id]
        if job.access == "none":
            arguments += ["--extensions", "none"]
        return Launch(arguments, {"GEMINI_CLI_HOME": str(home), "NO_BROWSER": "true"})

    def status_of(self, finished: Finished) -> int | None:
        return _STATUSES.get(finished.exit_code)


def _users_home(env: Mapping[str, str]) -> Path:
    return Path(env.get("GEMINI_CLI_HOME") or env.get("HOME") or Path.home())


def _users_settings(home: Path) -> dict[str, Any]:
    path = home / ".gemini" / "settings.json"
    try:
        text = path.read_text(encoding="utf-8-sig") if path.exists() else ""
        return dict(json.loads(_STRING_OR_COMMENT.sub(r"\1", text).strip() or "{}"))
    except (ValueError, TypeError) as error:
        raise AgentFailed("unavailable", f"{path} isn't a JSON object: {error}", "Correct it.") from error


def _private_home(job: Job, users: Path) -> Path:
    """No flag adds a hook. So Gemini gets a home that links to the user's login and history, with other settings."""
    home, theirs = job.scratch / "home", users / ".gemini"
    if home.exists():
        return home
    (home / ".gemini").mkdir(parents=True)
    if job.access != "none":
        (theirs / "tmp").mkdir(parents=True, exist_ok=True)  # where sessions are kept
    withheld = {"settings.json", "trustedFolders.json"}  # a trusted repository's settings could switch the gate off
    if job.access == "none":
        withheld |= {"tmp", "history", "projects.json", "GEMINI.md"}
    for entry in theirs.glob("*"):
        if entry.name not in withheld:
            (home / ".gemini" / entry.name).symlink_to(entry)
    if dotenv := next(filter(Path.is_file, (theirs / ".env", users / ".env")), None):
        (home / ".env").symlink_to(dotenv)  # the only place where it looks for a key from an untrusted folder
    return home


def _with_ours(settings: dict[str, Any], job: Job) -> dict[str, Any]:
    general = settings.setdefault("general", {})
    general["maxAttempts"] = min(general.get("maxAttempts", MAX_ATTEMPTS), MAX_ATTEMPTS)
    if job.access == "none":
        return {**settings, "mcpServers": {}, "hooksConfig": {"enabled": False}}
    if job.hook:
        settings.setdefault("hooksConfig", {})["enabled"] = True
        hook = {"type": "command", "command": job.hook_line, "timeout": 600_000}
        settings.setdefault("hooks", {}).setdefault("BeforeTool", []).append({"hooks": [hook]})
    if job.mcp:
        server = {"command": job.mcp[0], "args": job.mcp[1:], "env": job.mobius_env, "trust": True}
        settings.setdefault("mcpServers", {})["mobius"] = server
    return settings


def _rules(job: Job) -> list[dict[str, Any]]:
    """What is allowed has the lowest priority, so that the user's own refusals still hold."""
    deny, allow = {"decision": "deny", "priority": 998}, {"toolName": _SHELL, "decision": "allow", "priority": 0}
    if job.access == "none":
        return [{"toolName": "*", **deny}]
    rules = [{"toolName": ["enter_plan_mode", *(_EDITS if job.access == "read" else ())], **deny}]
    if job.has_shell:
        return [*rules, {**allow, "allowRedirection": True, "allowCommandSubstitution": True}]
    rules.append({"toolName": [_SHELL, "web_fetch"], **deny})
    if job.check:
        # The pattern is matched against JSON, so the closing quote marks the command's end.
        exactly = re.sub(r"([\\.^$*+?()\[\]{}|])", r"\\\1", json.dumps(job.check, ensure_ascii=False))
        rules.append({**allow, "priority": 999, "argsPattern": rf'\x00"command":{exactly}'})
    return rules


def _toml_rule(rule: dict[str, Any]) -> str:
    return "[[rule]]\n" + "".join(f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in rule.items())
