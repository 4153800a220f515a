"""Whose a path is: Mobius's, the user's checkout, the project, scratch space, the user's home or the system."""

import os
from typing import Literal

from mobius.shell.names import words
from mobius.shell.verdict import Place

Zone = Literal["mobius", "checkout", "project", "scratch", "home", "device", "system", "data", "elsewhere"]

_TEMP = ("/tmp", "/var/tmp", "/dev/shm", "/private/tmp", "/private/var/folders", "/var/folders")
_SYSTEM = words("bin boot etc lib lib32 lib64 proc run sbin sys usr var snap nix System Library Applications private")
_DATA = words("opt srv mnt media data backup backups home Users root Volumes storage nfs www")
_SINKS = ("/dev/null", "/dev/std", "/dev/tty", "/dev/fd/", "/dev/zero", "/dev/pts/", "/proc/self/fd/")
_CONTROL_FILES = ("/mobius.toml", "/mobius.db", "/local_substrate.yaml", "/opencode.json", "/opencode.jsonc",
    "/.claude/settings.json", "/.claude/settings.local.json", "/.claude.json", "/managed-settings.json",
    "/.codex/hooks.json", "/.codex/config.toml", "/.gemini/settings.json", "/constitution.toml",
    "/constitution.yaml")  # fmt: skip
_CONTROL_FOLDERS = ("/.mobius/", "/.claude/hooks/", "/.opencode/plugin/", "/.opencode/plugins/", "/opencode/plugin/",
    "/opencode/plugins/", "/.gemini/extensions/", "/.claude/plugins/")  # fmt: skip
CLIENT_FOLDERS = ("/.claude", "/.codex", "/.gemini", "/.opencode", "/.config/opencode")


def within(path: str, folder: str | None) -> bool:
    return folder is not None and (path == folder or path.startswith(folder.rstrip("/") + "/"))


def repo_root(path: str) -> str | None:
    while not os.path.lexists(os.path.join(path, ".git")):
        if path == (parent := os.path.dirname(path)):
            return None
        path = parent
    return path


def is_control_file(path: str) -> bool:
    return path.endswith(_CONTROL_FILES) or any(folder in path + "/" for folder in _CONTROL_FOLDERS)


def is_sink(path: str) -> bool:
    return path.startswith(_SINKS)


class Zones:
    def __init__(self, place: Place) -> None:
        real = os.path.realpath
        self.home = real(place.home)
        self.mobius = real(place.mobius_home)
        self.temp = (*_TEMP, real(os.environ.get("TMPDIR") or "/tmp"))
        start = real(place.workspace or place.cwd)
        root = start if place.workspace else repo_root(start) or start
        too_wide = within(self.home, root) or root in self.temp or root[1:] in _SYSTEM | _DATA
        self.project = None if too_wide or (within(root, self.mobius) and not place.workspace) else root
        checkout = real(place.checkout) if place.checkout else None
        self.checkout = checkout if place.workspace and checkout != root else None
        self.isolated = bool(place.workspace) and within(root, self.mobius)
        """In a ticket's own worktree, whatever isn't committed is the agent's work of this turn."""

    def of(self, path: str, *, remote: bool = False) -> Zone:
        owners: list[tuple[str | None, Zone]] = [(folder, "scratch") for folder in self.temp]
        if not remote:
            owners += [(self.home, "home"), (self.checkout, "checkout")]
            owners += [(self.mobius, "mobius"), (self.project, "project")]
        inside = [
            (len(folder), rank, zone) for rank, (folder, zone) in enumerate(owners) if folder and within(path, folder)
        ]
        if inside:
            return max(inside)[2]
        top = [*path.split("/", 2), ""][1]
        if top == "dev":
            return "device"
        return "system" if top in _SYSTEM else "data" if top in _DATA else "elsewhere"

    def is_vital(self, path: str) -> bool:
        """Whether removing this folder takes the user's home or the system with it."""
        return within(self.home, path) or path[1:] in _SYSTEM or path in ("/home", "/Users", "/root", "/dev")
