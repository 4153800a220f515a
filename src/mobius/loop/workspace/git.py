"""Run git's plumbing, out of reach of the user's hooks, signing, identity and index."""

import os
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from mobius.agents.base import environment
from mobius.errors import MobiusError

# What `git rev-parse --local-env-vars` lists, less the ways to pass settings, plus what changes how paths are read.
_LEAKS = frozenset(
    f"GIT_{name}"
    for name in (
        *("DIR", "WORK_TREE", "IMPLICIT_WORK_TREE", "COMMON_DIR", "INDEX_FILE", "PREFIX", "INTERNAL_SUPER_PREFIX"),
        *("OBJECT_DIRECTORY", "ALTERNATE_OBJECT_DIRECTORIES", "QUARANTINE_PATH", "NAMESPACE", "CONFIG", "DIFF_OPTS"),
        *("GRAFT_FILE", "SHALLOW_FILE", "REPLACE_REF_BASE", "AUTHOR_DATE", "COMMITTER_DATE", "OPTIONAL_LOCKS"),
    )
)
_SETTINGS = (
    *("core.hooksPath=/dev/null", "core.fsmonitor=false", "core.splitIndex=false", "core.untrackedCache=false"),
    *("core.sparseCheckout=false", "index.sparse=false", "core.ignoreStat=false", "core.checkStat=default"),
    *("core.safecrlf=false", "core.quotePath=false", "core.fsync=committed,reference"),
    *("submodule.recurse=false", "merge.directoryRenames=false", "i18n.commitEncoding=UTF-8"),
)
_OWN = {
    "GIT_AUTHOR_NAME": "Mobius",
    "GIT_AUTHOR_EMAIL": "mobius@localhost",
    "GIT_COMMITTER_NAME": "Mobius",
    "GIT_COMMITTER_EMAIL": "mobius@localhost",
    "GIT_TERMINAL_PROMPT": "0",
}


class GitError(MobiusError):
    """git failed, in its own words."""


def clean_environment() -> dict[str, str]:
    """Ours, less what would point git at another repository, as it does when Mobius is started from a git hook."""
    return {name: value for name, value in environment().items() if name not in _LEAKS}


def joined(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


def split(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


@dataclass(frozen=True)
class Git:
    """With no `git_dir`, git finds the repository from `folder`. With an `index`, `folder` is the work tree."""

    folder: Path
    git_dir: Path | None = None
    index: Path | None = None
    excludes: Path | None = None
    settings: tuple[str, ...] = ()
    held: list[int] = field(default_factory=list)
    """Locks that git inherits, so that one which outlives a killed runner still counts as the writer."""
    environment: dict[str, str] = field(default_factory=lambda: clean_environment() | _OWN, repr=False)

    def on(self, index: Path) -> "Git":
        return replace(self, index=index)

    def text(self, *args: str, stdin: bytes = b"") -> str:
        return os.fsdecode(self.run(*args, stdin=stdin)).removesuffix("\n")

    def ask(self, *args: str) -> str | None:
        """The answer, or None where git says no."""
        done = self.attempt(*args)
        return None if done.returncode else os.fsdecode(done.stdout).removesuffix("\n")

    def run(self, *args: str, stdin: bytes = b"") -> bytes:
        done = self.attempt(*args, stdin=stdin)
        if done.returncode:
            raise self.failure(args[0], done.stderr)
        return done.stdout

    def attempt(self, *args: str, stdin: bytes = b"") -> "subprocess.CompletedProcess[bytes]":
        with self.start(*args) as child:
            out, err = child.communicate(stdin)
        return subprocess.CompletedProcess(args, child.returncode, out, err)

    def start(self, *args: str) -> "subprocess.Popen[bytes]":
        settings = [*_SETTINGS, *self.settings, *([f"core.excludesFile={self.excludes}"] if self.excludes else [])]
        env = dict(self.environment)
        if self.git_dir:
            env["GIT_DIR"] = str(self.git_dir)
        if self.index:
            env |= {"GIT_INDEX_FILE": str(self.index), "GIT_WORK_TREE": str(self.folder)}
        argv = ["git", "-C", str(self.folder), *(word for setting in settings for word in ("-c", setting)), *args]
        pipe = subprocess.PIPE
        try:
            # A group of its own keeps the terminal's Ctrl-C from stopping git halfway through the user's files.
            return subprocess.Popen(
                argv, env=env, stdin=pipe, stdout=pipe, stderr=pipe, pass_fds=self.held, process_group=0
            )
        except FileNotFoundError:
            raise MobiusError("git isn't on PATH, and Mobius keeps its snapshots with it.", "Install git.") from None

    def failure(self, command: str, stderr: bytes) -> GitError:
        if self.git_dir and not self.git_dir.exists():
            return GitError(
                f"{self.git_dir}, which holds this ticket's work, is gone.", "Move it back, then try again."
            )
        said = " ".join(stderr.decode(errors="replace").split())[-500:]
        return GitError(f"git {command} failed in {self.folder}: {said}", "Put that right, then try again.")

    def commit(self, tree: str, parent: str | None, message: str) -> str:
        parents = ("-p", parent) if parent else ()
        return self.text("commit-tree", "--no-gpg-sign", *parents, tree, stdin=f"{message}\n".encode(errors="replace"))

    def tree_of(self, commit: str) -> str:
        return self.text("rev-parse", "--verify", "--end-of-options", f"{commit}^{{tree}}")

    def has(self, commit: str) -> bool:
        return self.ask("rev-parse", "--verify", "--end-of-options", f"{commit}^{{commit}}") is not None

    def descends(self, commit: str, ancestor: str) -> bool:
        return self.ask("merge-base", "--is-ancestor", ancestor, commit) is not None

    def check_out(self, paths: list[str]) -> None:
        """Make the disk say what the index does of these paths."""
        if paths:
            self.run("checkout-index", "--force", "-u", "-z", "--stdin", stdin=joined(paths))

    def stage(self, paths: Iterable[str]) -> None:
        """Make the index say what the disk does of these paths, be they ignored or gone."""
        present: list[str] = []
        gone: list[str] = []
        for path in paths:
            (present if is_file(self.folder, path) else gone).append(path)
        if gone:
            self.run("update-index", "--force-remove", "-z", "--stdin", stdin=joined(gone))
        if present:
            # One flush for all pays off only when there are many.
            git = replace(self, settings=("core.fsyncMethod=batch",)) if len(present) > 8 else self
            git.run("update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=joined(present))


def is_file(root: Path, path: str) -> bool:
    """A file or link as git sees it, which is never through a link to a folder."""
    full = root / path
    return (full.is_symlink() or full.is_file()) and not any((root / up).is_symlink() for up in parents(path))


def parents(path: str) -> list[str]:
    return [path[:at] for at, letter in enumerate(path) if letter == "/"]
