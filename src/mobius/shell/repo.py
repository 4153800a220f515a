"""Read-only questions to git, asked so that no program named in the repository's configuration can run."""

import os
from functools import cached_property

from mobius.shell.limits import GIT_SECONDS, Unreadable

_INERT = {"core.fsmonitor": "false", "core.hooksPath": os.devnull, "log.showSignature": "false"}


class Repo:
    def __init__(self, root: str) -> None:
        self.root = root
        self.saved: set[str] = set()
        """The kinds of change that an earlier stash on the same line has put away."""
        self.committed: set[str] = set()
        """The same for a commit. Hooks often refuse one, so this lasts only along a chain of `&&`."""

    def ask(self, *args: str, settings: dict[str, str] | None = None) -> str | None:
        """What git prints, or None if it fails."""
        import subprocess

        env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        config = _INERT | (settings or {})
        env |= {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}
        env["GIT_CONFIG_COUNT"] = str(len(config))
        for index, (key, value) in enumerate(config.items()):
            env |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
        # A relative entry in PATH would find a `git` that the repository brought along.
        env["PATH"] = os.pathsep.join(folder for folder in os.get_exec_path() if folder.startswith("/"))
        command = ["git", "-C", self.root, *args]
        try:
            done = subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=GIT_SECONDS)
        except (OSError, ValueError, subprocess.TimeoutExpired) as error:
            raise Unreadable("git didn't say what would be lost") from error
        return os.fsdecode(done.stdout) if done.returncode == 0 else None

    @cached_property
    def _status(self) -> list[tuple[str, str]]:
        # Status pipes changed files through their clean filters, so each filter is switched off by name.
        filters = self.ask("config", "-z", "--name-only", "--get-regexp", r"^filter\.") or ""
        off = {key: "false" if key.endswith(".required") else "" for key in filters.split("\0") if key}
        flags = "--porcelain -z --no-renames --untracked-files=all --ignored=matching --ignore-submodules=dirty"
        listed = self.ask("status", *flags.split(), settings=off)
        if listed is None:
            raise Unreadable("git didn't say what would be lost")
        return [(entry[:2], entry[3:]) for entry in listed.split("\0") if entry]

    def changes(self, *kinds: str) -> list[tuple[str, str]]:
        """Kind and relative path of what is `unstaged`, `staged`, `untracked` or `ignored`. A deletion is no change."""
        found = []
        for code, path in self._status:
            special = {"??": "untracked", "!!": "ignored"}.get(code)
            tracked = ["unstaged"] * (code[1] not in " D") + ["staged"] * (code[0] not in " D")
            found += [(kind, path) for kind in ([special] if special else tracked)]
        return [(kind, path) for kind, path in found if kind in kinds and kind not in self.saved | self.committed]

    def commit(self, name: str) -> str | None:
        found = self.ask("rev-parse", "--verify", "--quiet", "--end-of-options", name + "^{commit}")
        return found.strip() if found else None

    def only_on(self, branch: str, *, keeping: str | None = None) -> int:
        """How many commits no other branch, tag or remote holds, nor the commit `keeping`."""
        others = [f"--exclude={branch}", "--branches", "--tags", "--remotes", *([keeping] if keeping else [])]
        return int(self.ask("rev-list", "--count", f"refs/heads/{branch}", "--not", *others, "--") or 0)

    @cached_property
    def branch(self) -> str:
        return (self.ask("symbolic-ref", "--quiet", "--short", "HEAD") or "").strip()
