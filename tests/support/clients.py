"""The vendors' real clients, pinned by .ci/install-clients, in a throw-away home and on scripted models.

    with Clients(tmp_path / "clients") as clients:
        clients.models["codex"].play(*write_file("codex", "a.py", "x = 1\\n"), hand_off("done"))
        subprocess.run(["mobius", "run", ...], env={**clients.env, "MOBIUS_HOME": ...})

`clients.env` is a whole environment, built from nothing. Each client has its own MockModel.
"""

import json
import os
import shlex
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path

from tests.support.mock_model import Call, MockModel

NAMES = ("claude", "codex", "gemini", "opencode")
BIN = Path(__file__).parents[2] / ".tools" / "clients" / "bin"

CODEX_CONFIG = """\
model = "mock-model"
model_provider = "mock"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false

[features]
apps = false
remote_plugin = false
daemon_updates = false

[model_providers.mock]
name = "mock"
base_url = "{url}/v1"
env_key = "MOCK_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
"""


class Clients(ExitStack):
    def __init__(self, folder, *, trusted=()):
        """`trusted` are the projects that an interactive client should open without asking."""
        super().__init__()
        missing = [name for name in NAMES if not (BIN / name).exists()]
        assert not missing, f"Run .ci/install-clients to install {missing}"
        self.home, self.tmp = folder / "home", folder / "tmp"
        self.models = {name: self.enter_context(MockModel()) for name in NAMES}
        for made in (self.home, self.tmp, folder / "run", folder / "node"):
            made.mkdir(mode=0o700, parents=True)
        # Node's own folder may hold the user's clients, so it stays off the PATH.
        (folder / "node" / "node").symlink_to(shutil.which("node"))
        path = (BIN, folder / "node", Path(sys.executable).parent, "/usr/bin", "/bin")
        self.env = {
            "HOME": str(self.home),
            "TMPDIR": str(self.tmp),
            "XDG_RUNTIME_DIR": str(folder / "run"),
            "PATH": os.pathsep.join(map(str, path)),
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            "GIT_CONFIG_NOSYSTEM": "1",
            **self._claude(trusted),
            **self._codex(trusted),
            **self._gemini(trusted),
            **self._opencode(),
        }

    def become_environment(self, monkeypatch):
        """For code in this process that reads os.environ."""
        for name in os.environ.keys() - {"MOBIUS_HOME", "PYTEST_CURRENT_TEST"}:
            monkeypatch.delenv(name)
        for name, value in self.env.items():
            monkeypatch.setenv(name, value)

    def _save(self, name, content):
        (self.home / name).parent.mkdir(parents=True, exist_ok=True)
        (self.home / name).write_text(content if isinstance(content, str) else json.dumps(content))

    def _claude(self, trusted):
        state = {
            "hasCompletedOnboarding": True,
            "theme": "dark",
            "customApiKeyResponses": {"approved": ["dummy"], "rejected": []},
            "projects": {str(project): {"hasTrustDialogAccepted": True} for project in trusted},
        }
        self._save(".claude/.claude.json", state)
        return {
            "CLAUDE_CONFIG_DIR": str(self.home / ".claude"),
            "CLAUDE_CODE_TMPDIR": str(self.tmp),
            "ANTHROPIC_BASE_URL": self.models["claude"].url,
            "ANTHROPIC_API_KEY": "dummy",
            **dict.fromkeys(
                ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "DISABLE_AUTOUPDATER", "DISABLE_TELEMETRY"), "1"
            ),
        }

    def _codex(self, trusted):
        projects = "".join(f'\n[projects."{project}"]\ntrust_level = "trusted"\n' for project in trusted)
        self._save(".codex/config.toml", CODEX_CONFIG.format(url=self.models["codex"].url) + projects)
        return {"CODEX_HOME": str(self.home / ".codex"), "MOCK_KEY": "dummy"}

    def _gemini(self, trusted):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "model": {"name": "gemini-2.5-pro"},
            "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
            "privacy": {"usageStatisticsEnabled": False},
            "telemetry": {"enabled": False},
        }
        self._save(".gemini/settings.json", settings)
        return {
            "GEMINI_CLI_HOME": str(self.home),
            "GEMINI_API_KEY": "dummy",
            "GOOGLE_GEMINI_BASE_URL": self.models["gemini"].url,
            "GEMINI_CLI_NO_RELAUNCH": "true",
            **({"GEMINI_CLI_TRUST_WORKSPACE": "true"} if trusted else {}),
        }

    def _opencode(self):
        options = {"baseURL": f"{self.models['opencode'].url}/v1", "apiKey": "dummy"}
        model = {"cost": {"input": 3, "output": 15}}
        provider = {"mock": {"npm": "@ai-sdk/anthropic", "options": options, "models": {"m": model}}}
        config = {"model": "mock/m", "share": "disabled", "enabled_providers": ["mock"], "provider": provider}
        self._save(".config/opencode/opencode.json", config)
        switches = ("AUTOUPDATE", "MODELS_FETCH", "DEFAULT_PLUGINS", "LSP_DOWNLOAD")
        return {**{f"OPENCODE_DISABLE_{switch}": "1" for switch in switches}, "npm_config_offline": "true"}


def shell(client, command):
    """The step by which a client's model runs a command."""
    return {
        "claude": Call("Bash", {"command": command}),
        "codex": Call("exec_command", {"cmd": command}),
        "gemini": Call("run_shell_command", {"command": command}),
        "opencode": Call("bash", {"command": command, "description": "Run it"}),
    }[client]


def write_file(client, path, text):
    """The steps by which a client's model writes a file, whose path may be relative to the workspace."""
    path = str(path)
    return {
        "claude": [Call("Read", {"file_path": path}), Call("Write", {"file_path": path, "content": text})],
        "codex": [shell("codex", f"printf %s {shlex.quote(text)} > {shlex.quote(path)}")],
        "gemini": [Call("write_file", {"file_path": path, "content": text})],
        "opencode": [Call("read", {"filePath": path}), Call("write", {"filePath": path, "content": text})],
    }[client]


def mcp_call(client, tool, arguments=None, server="mobius"):
    arguments = arguments or {}
    return {
        "claude": Call(f"mcp__{server}__{tool}", arguments),
        "codex": Call(tool, arguments, namespace=f"mcp__{server}"),
        "gemini": Call(f"mcp_{server}_{tool}", arguments),
        "opencode": Call(f"{server}_{tool}", arguments),
    }[client]


def structured(data):
    """The step that ends a headless run with this JSON: through Claude's tool if it is on offer, or else as text."""

    def step(body):
        offered = any(tool.get("name") == "StructuredOutput" for tool in body.get("tools", ()))
        return Call("StructuredOutput", data) if offered else json.dumps(data)

    return step


def hand_off(status="continue", report="Did the work.", directive="Review it.", **lists):
    return structured({"status": status, "report": report, "directive": directive, **lists})
