"""Commits as git bundles (see gitformat-bundle), cut off at the snapshot so that the user's history stays at home."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from mobius.errors import UsageError
from mobius.loop.workspace.git import Git

MAX_BUNDLE = 2**30
"""Bytes."""

_ID = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_BASE = re.compile(rb"^([0-9a-f]{40}|[0-9a-f]{64}) refs/mobius/base$", re.MULTILINE)
_FIX = "Ask the other side to send the work again."


@dataclass(frozen=True)
class Bundle:
    base: str
    pack: bytes


def make(git: Git, base: str, tip: str, have: Sequence[str]) -> bytes:
    """What `have` names is left out, where it is a commit of this ticket that we know."""
    known = [commit for commit in have if _ID.fullmatch(commit) and git.descends(commit, base)]
    if not _ID.fullmatch(tip) or not git.descends(tip, base):
        raise UsageError(f"{tip[:64]!r} isn't a commit of this ticket.", "Ask for the ticket's latest commit.")
    revisions = [f"--shallow {base}", tip, *(f"^{commit}" for commit in known), ""]
    pack = git.run("pack-objects", "--revs", "--stdout", "--quiet", stdin="\n".join(revisions).encode())
    header = ["# v2 git bundle"] if len(tip) == 40 else ["# v3 git bundle", "@object-format=sha256"]
    header += [*(f"-{commit}" for commit in known), f"{tip} refs/mobius/tip", f"{base} refs/mobius/base", "", ""]
    return "\n".join(header).encode() + pack


def read(data: bytes, tip: str) -> Bundle:
    if len(data) > MAX_BUNDLE:
        raise UsageError(f"The bundle is over {MAX_BUNDLE // 2**30} GB.", "Keep large files out of the ticket.")
    header, _, pack = data.partition(b"\n\n")
    base = _BASE.search(header)
    if not base or not pack.startswith(b"PACK") or not _ID.fullmatch(tip):
        raise UsageError("What arrived isn't a Mobius bundle and the id of its last commit.", _FIX)
    return Bundle(base[1].decode(), pack)


def take(git: Git, bundle: Bundle, base: str, tip: str, latest: str) -> None:
    """Store the objects, once git has found them whole and free of paths such as `.git` and `..`."""
    if bundle.base != base:
        raise UsageError("The bundle is of another ticket.", _FIX)
    if bundle.pack[8:12] != bytes(4):  # the count of objects
        strict = "--strict=zeroPaddedFilemode=ignore"  # harmless, and found in old repositories
        done = git.attempt("index-pack", "--stdin", strict, stdin=bundle.pack)
        if done.returncode:
            said = " ".join(done.stderr.decode(errors="replace").split())[:300]
            raise UsageError(f"The bundle was refused: {said}", _FIX)
    is_commit = git.ask("cat-file", "-t", tip) == "commit"
    start = next((commit for commit in (latest, base) if is_commit and git.descends(tip, commit)), None)
    # A second parent could name the user's own history, which the next bundle would then carry away.
    if not start or git.text("rev-list", "--merges", "-1", f"{start}..{tip}"):
        raise UsageError(f"The bundle isn't one line of commits from this ticket's snapshot to {tip[:12]}.", _FIX)
