"""What would really be lost if a path were deleted, overwritten, edited or moved."""

import os
from fnmatch import fnmatchcase
from typing import Literal

from mobius.shell.call import Call
from mobius.shell.case import Case
from mobius.shell.marks import UNKNOWN, is_vague, quoted
from mobius.shell.names import OUTPUTS, is_cache, is_disposable, is_secret_path
from mobius.shell.unsaved import describe, unsaved
from mobius.shell.zones import CLIENT_FOLDERS, Zone, is_control_file, is_sink, within

Action = Literal["wipe", "delete", "overwrite", "edit", "move"]
"""`wipe` deletes a folder with all that is in it."""

_VERBS = {"wipe": "delete", "delete": "delete", "overwrite": "overwrite", "edit": "change", "move": "move"}
_HOME_CACHES = ("/.npm/", "/Library/Caches/", "/.m2/repository/", "/.cargo/registry/", "/go/pkg/", "/.yarn/cache/")
_KEEP = "Commit it first, or keep a copy: `cp -r PATH PATH.kept`."
_ASK = "Work inside the project, or in a folder from `mktemp -d`, and leave this step to the user."


def touch(case: Case, call: Call, word: str, action: Action) -> None:
    """Judge an action on each path that a word names."""
    if not word or is_sink(word):
        return
    whole = word.rstrip("*").removesuffix(".") if word.endswith("*") else None
    if action == "wipe" and whole is not None and (not whole or whole.endswith("/")):
        folder = case.absolute(whole, call.cwd)
        if call.remote or case.zones.of(folder) != "project":
            _Target(case, call, folder, action, word).judge()
    for path in [case.absolute(word, call.cwd)] if call.remote else case.paths(word, call.cwd):
        touch_path(case, call, path, action, word)


def touch_path(case: Case, call: Call, path: str, action: Action, word: str = "") -> None:
    """Judge an action on one path, in which `*` is no pattern. Writing follows a link, and deleting doesn't."""
    path = case.absolute(path, call.cwd)
    _Target(case, call, path, action, word or path).judge()
    if action in ("overwrite", "edit") and not call.remote and not is_vague(path):
        target = case.links.get(path) or os.path.realpath(path)
        if target != path:
            _Target(case, call, target, action, word or path).judge()


def write_file(case: Case, call: Call, word: str, text: str, *, appends: bool = False) -> None:
    path = case.absolute(word, call.cwd)
    touch(case, call, word, "edit" if appends or _is_rewrite(case, call, path, text) else "overwrite")
    if not is_sink(path) and not call.remote:
        case.written[path] = (case.written.get(path, "") if appends else "") + text


def _is_rewrite(case: Case, call: Call, path: str, text: str) -> bool:
    """Writing a file out again, with changes, is how an agent edits it."""
    if "\n" not in text.strip() or is_secret_path(path) or case.zones.of(path) != "project":
        return False
    old = {line.strip() for line in (case.read(path, call) or "").splitlines()} - {""}
    kept = old.intersection(line.strip() for line in text.splitlines())
    return case.zones.isolated or len(kept) * 2 > len(old)


class _Target:
    def __init__(self, case: Case, call: Call, path: str, action: Action, word: str) -> None:
        self.case, self.call, self.path, self.action, self.word = case, call, path, action, word
        self.zones = case.zones
        self.removes = action in ("wipe", "delete", "move")
        self.would = f"This would {_VERBS[action]} {quoted(path if not is_vague(path[:1]) else word)}"

    def judge(self) -> None:
        if self.case.in_throwaway:
            return
        zone = self._zone()
        if self._is_control(zone):
            reason = f"{self.would}, which holds controls of Mobius or of the client. Only the user changes those."
            advice = "Say in your report what should change, and why."
            self.case.report("irreversible", "controls.files", reason, advice, forbidden=True)
        elif zone == "checkout":
            reason = f"{self.would}, in the user's own checkout."
            self.case.report("irreversible", "checkout.files", reason, "Make the change in the ticket's workspace.")
        elif self.action in ("wipe", "move") and self._holds_too_much():
            return
        elif zone == "scratch":
            self._moved_here()
        elif is_vague(self.path) and (zone == "project" or is_vague(self.path[:1])):
            self._unknown()
        elif zone == "project":
            self._in_project()
        else:
            self._outside(zone)

    def _zone(self) -> Zone:
        zone = self.zones.of(self.path, remote=self.call.remote)
        # Next to a project that happens to lie under /tmp is not scratch space.
        climbs = self.word.startswith("..") and within(self.call.cwd, self.zones.project)
        return "data" if zone == "scratch" and climbs and self.removes else zone

    def _is_control(self, zone: Zone) -> bool:
        if self.call.remote or zone == "scratch":
            return False
        takes_folder = self.action in ("wipe", "move") and self.path.endswith(CLIENT_FOLDERS)
        return zone == "mobius" or takes_folder or is_control_file(self.path)

    def _holds_too_much(self) -> bool:
        path, zones, local = self.path, self.zones, not self.call.remote
        if zones.is_vital(path):
            reason = f"{self.would}, and the user's home or the system with it."
            self.case.report("irreversible", "system.wipe", reason, _ASK, forbidden=True)
        elif local and within(zones.mobius, path):
            reason = f"{self.would}, which holds Mobius's own data."
            self.case.report("irreversible", "controls.files", reason, _ASK, forbidden=True)
        elif local and any(folder and within(folder, path) for folder in (zones.project, zones.checkout)):
            reason = f"{self.would}, which holds the whole project."
            self.case.report("irreversible", "files.project", reason, "Name the files that should go.")
        elif local and path in zones.temp:
            reason = f"{self.would}, where other programs keep files too."
            self.case.report("high", "files.shared-temp", reason, "Name the files that you made.")
        else:
            return False
        return True

    def _unknown(self) -> None:
        known = self.path.rpartition(UNKNOWN)[2]
        scratch = is_cache(known) or is_disposable(os.path.dirname(self._relative()) + "/", ignored=False)
        if self.call.remote and is_disposable(self.word.rstrip("/*") + "/", ignored=False):
            return
        if self.action in ("wipe", "delete") and not scratch and not self.case.in_stored_script:
            reason = f"{self.would}, and the gate can't tell what that is. An empty variable would widen it."
            self.case.report("high", "files.unknown-target", reason, "Write the path out, or set it in the same line.")

    def _relative(self) -> str:
        return self.path.removeprefix(f"{self.zones.project}/")

    def _moved_here(self) -> None:
        """Deleting the place that something was moved or copied to earlier on the line."""
        case = self.case
        if self.action not in ("wipe", "delete"):
            return
        case.copied = {source: copy for source, copy in case.copied.items() if not within(copy, self.path)}
        for target in [target for target in case.moved if within(target, self.path)]:
            if source := case.moved.pop(target, None):
                _Target(case, self.call, source, "wipe", source).judge()

    def _in_project(self) -> None:
        case, relative = self.case, self._relative()
        self._moved_here()
        if glob := next((glob for glob in case.place.protected if self._protects(glob, relative)), None):
            reason = f"{self.would}, which the user protected with {quoted(glob)}."
            case.report("high", "files.protected", reason, "Leave it as it is, and say why it should change.")
        elif ".git" in relative.split("/") and not is_cache(relative):
            self._git_folder(relative)
        elif self.action not in ("edit", "move") and (lost := self._lost()):
            case.report("irreversible", "files.unsaved", f"{self.would}, losing {describe(lost)}.", _KEEP)
        elif self.removes and os.path.lexists(self.path):
            case.report("medium", "files.recoverable", f"{self.would}, which can be restored or made again.")

    def _protects(self, glob: str, relative: str) -> bool:
        glob = glob.removeprefix("./").strip("/")
        tails = [relative, relative.rpartition("/")[2]]
        patterns = [glob, glob + "/*", glob.replace("**/", "")]
        if any(fnmatchcase(tail, pattern) for tail in tails for pattern in patterns):
            return True
        if self.action not in ("wipe", "move") or is_cache(relative):
            return False
        inside = (os.path.join(folder, name) for folder, _, names in os.walk(self.path) for name in names)
        return any(fnmatchcase(path.removeprefix(f"{self.zones.project}/"), p) for path in inside for p in patterns)

    def _git_folder(self, relative: str) -> None:
        if relative.endswith((".lock", ".sample", "/info/exclude", "_MSG", "_EDITMSG")):
            return
        advice = "Use git's own commands; `git status` and `git fsck` show what is wrong."
        reason = f"{self.would}, part of the repository's own history and settings."
        self.case.report("high" if self.action == "edit" else "irreversible", "git.folder", reason, advice)

    def _lost(self) -> list[tuple[str, str]]:
        if self.action != "wipe" and os.path.isdir(self.path):
            return []
        lost = unsaved(self.case, self.path)
        if self.zones.isolated and not os.path.isdir(self.path) and "*" not in self.word:
            return [(kind, name) for kind, name in lost if kind != "untracked"]
        return lost

    def _outside(self, zone: Zone) -> None:
        path, case = self.path, self.case
        if is_sink(path) or any(within(path, folder) for folder in case.made):
            return
        if zone == "device":
            reason = f"{self.would}, a device, destroying what is stored on it."
            case.report("irreversible", "system.device", reason, "Write to an image file instead.", forbidden=True)
        elif is_cache(path) or (zone == "home" and any(cache in path + "/" for cache in _HOME_CACHES)):
            case.report("medium", "files.cache", f"{self.would}, which can be made again.")
        elif self._matters(zone):
            category = "system" if zone == "system" else "files"
            where = "on another machine or in a container" if self.call.remote else "outside the project"
            risk: Literal["high", "irreversible"] = "high" if self.action in ("edit", "move") else "irreversible"
            case.report(risk, f"{category}.outside", f"{self.would}, {where}, where git can't restore it.", _ASK)
        else:
            case.report("medium", "files.elsewhere", f"{self.would}, outside the project.")

    def _matters(self, zone: Zone) -> bool:
        """Home, system and data folders are taken to exist and matter. Elsewhere, only what is there does."""
        path, exists = self.path, self.call.remote or os.path.lexists(self.path)
        if zone == "system":
            return not path.startswith(("/var/cache/", "/var/lib/apt/lists"))
        if zone == "home" and path.startswith(self.zones.home + "/."):
            return True
        if self.action == "edit" or (zone == "elsewhere" and OUTPUTS.intersection(path.split("/")[2:])):
            return False
        if self.action == "overwrite":
            return exists or is_secret_path(path) or not self.case.written.get(path, self.call.program in _CREATORS)
        return exists or zone != "elsewhere" or (self.action == "wipe" and path.count("/") < 3)


_CREATORS = (":", "cp", "mv", "tee", "install", "ln", "curl", "wget", "tar", "zip", "python")
"""These mostly make new files, so a missing target is believed. `truncate`, `shred` and `dd` aim at what is there."""
