"""A client's session, as far as hooks can tell: it calls the real `mobius-hook` with that client's payloads."""

import json
import re
import subprocess
import sys
from pathlib import Path

import psutil

HOOK = str(Path(sys.executable).with_name("mobius-hook"))
_GEMINI = {"PreToolUse": "BeforeTool", "UserPromptSubmit": "BeforeAgent", "Stop": "AfterAgent"}


class Session:
    def __init__(self, client, folder, id="one", options=()):
        self.client, self.folder, self.id, self.options = client, folder, id, options

    def start(self, event, *options, **fields):
        name = _GEMINI.get(event, event) if self.client == "gemini" else event
        payload = {"hook_event_name": name, "session_id": self.id, "cwd": str(self.folder), **fields}
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        hook = subprocess.Popen([HOOK, self.client, *self.options, *options], cwd=self.folder, text=True, **pipes)
        hook.stdin.write(json.dumps(payload))
        hook.stdin.close()
        hook.stdin = None
        return hook

    def send(self, event, **fields):
        hook = self.start(event, **fields)
        out, err = hook.communicate(timeout=120)
        assert hook.returncode == 0, err
        return json.loads(out)

    def prompt(self, text):
        return context(self.send("UserPromptSubmit", prompt=text))

    def stop(self, text, continued=False):
        field = "prompt_response" if self.client == "gemini" else "last_assistant_message"
        return self.send("Stop", stop_hook_active=continued, **{field: text})

    def run(self, command):
        """Only asks: the decision and its reason."""
        tool = "run_shell_command" if self.client == "gemini" else "Bash"
        answer = self.send("PreToolUse", tool_name=tool, tool_input={"command": command})
        specific = answer.get("hookSpecificOutput")
        if specific:
            return specific["permissionDecision"], specific["permissionDecisionReason"]
        return answer.get("decision"), answer.get("reason")


def context(answer):
    return answer.get("hookSpecificOutput", {}).get("additionalContext", "")


def hand_off(told="", status="continue", **fields):
    """With the turn's number, if `told` gives one."""
    numbers = re.findall(r'(?:`turn`|"turn\\?"): (\d+)', told)
    turn = {"turn": int(numbers[-1])} if numbers else {}
    return json.dumps({"status": status, "report": "Did it.", "directive": "Over to you.", **turn, **fields})


def keepers(home):
    """Only those of a test's own MOBIUS_HOME."""
    seats = f"{home}/live/seats/"
    return [p for p in psutil.process_iter(["cmdline"]) if any(w.startswith(seats) for w in p.info["cmdline"] or ())]


def end(processes):
    for process in processes:
        try:
            process.kill()
        except psutil.NoSuchProcess:
            continue
