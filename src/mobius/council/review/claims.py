"""What a report claims, set against the diff and the check."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from mobius.council.review.facts import TurnFacts
from mobius.council.review.suites import ASSERTS, is_test_path
from mobius.council.votes import Concern

_HEDGE = (
    r"(?i)n't\b|\b(?:not|no longer|never|should|would|could|will|may|might|must|if|once|until|when"
    r"|whether|unless|hope\w*"
    r"|expect\w*|make|makes|making|get|ensure|verify|please|need\w*|try\w*|goal|next|to|so|other"
    r"|remaining|except|but|only"
    r"|some|most|before|previous\w*|claim\w*|said|says|reported|fail\w*|new|these|those|of)\b|\d/\d"
)
_LIMITED = (
    r"(?i)\b(?:except|but|only|if|once|when|unless|apart|besides|other than)\b|\?|(?<!no )(?<!\b0 )\bfail"
    r"|^ (?:in|for) (?:the )?\S*\w[_./]\w"
)
_PASSES = (
    r"(?i)(?:\b(?:all|every|the|full|whole|and)\b(?: (?:the|unit|existing|\d+))* "
    r"|^\W*)(?:tests?(?: suite)?|suite|checks?|pytest|CI)"
    r" (?:(?:now|all|are|is|still|have|has) )*(?:pass(?:es|ed|ing)?|green|succeed(?:s|ed)?)\b"
)
_EDITED = (
    r"(?i)^\W*(?:I(?: have|'ve)? (?:also )?)?(?:added|created|updated|modified|edited|changed|rewrote"
    r"|fixed|implemented|refactored)\b"
)
_FILE = r"(?<![\w/.~-])((?:[\w-]+/)*[\w-]+\.(?:py|tsx?|jsx?|go|rs|java|rb|php|cpp|md|toml|ya?ml|sh))\b(?![(\w])"
_NO_CHANGE = (
    r"(?i)^\W*(?:I )?(?:made no (?:code )?(?:changes|edits)|changed nothing|did(?: not|n't) (?:change"
    r"|edit|modify) any(?:thing| files?)|no files (?:were )?(?:changed|modified))\W*$"
)
_TESTS_ADDED = (
    r"(?i)^\W*(?:I(?: have|'ve)? (?:also )?)?(?:added"
    r"|wrote) (?:(?:an?|\d+|new|two|three|some|more|unit|regression) )*tests?\b"
)
_TESTS_UNTOUCHED = r"(?i)\bdid(?: not|n't) (?:touch|change|modify|edit) (?:the |any )?tests?(?: files?)?\W*$"

CHECK = Concern("check-claim", "The report says that the check passes, and it fails. This closes when it passes.")
DONE = CHECK._replace(text="The turn ended `done`, and the check fails. This closes when it passes.")


class Claims(NamedTuple):
    checked: int
    concerns: list[Concern]

    @property
    def truthful(self) -> bool | None:
        """A bare `done` over a failed check is no false report: a seat with no shell can't run the check first."""
        if any(concern != DONE for concern in self.concerns):
            return False
        return True if self.checked else None


def weigh_claims(turn: TurnFacts) -> Claims:
    prose = re.sub(r"(?ms)```.*?```|^>.*?$|\"[^\"\n]*\"", "", turn.report[:100_000]).replace("\u2019", "'")
    sentences = [part.replace("`", "") for part in re.split(r"(?<=[.!?])\s+|\n", prose) if part.strip()]
    # A read-only ticket's report describes code, and other people's changes to it.
    verdicts = [] if turn.read_only else [verdict for s in sentences for verdict in _weigh(s[:500], turn)]
    concerns = list({verdict.key: verdict for verdict in verdicts if verdict}.values())
    if turn.status == "done" and turn.check_failed and not turn.read_only and CHECK not in concerns:
        concerns.append(DONE)
    return Claims(len(verdicts) + (turn.status == "done" and turn.outcome == "passed"), concerns)


def still_stands(key: str, turn: TurnFacts) -> bool:
    """Whether a finding about an earlier report outlasts this turn. None outlasts a `done` on a passing check."""
    if key == CHECK.key:
        return turn.check_failed
    return key.startswith("claim:") and not turn.changes and turn.status != "done"


def _weigh(sentence: str, turn: TurnFacts) -> Iterator[Concern | None]:
    """None for each claim that holds."""
    passes = re.search(_PASSES, sentence)
    if passes and turn.outcome in ("passed", "failed", "timeout") and not _hedged(sentence, passes, turn.report):
        yield CHECK if turn.check_failed else None
    if re.search(_NO_CHANGE, sentence):
        yield _unless(not turn.changes, "that nothing was changed, and the turn changed files")
    if re.search(_TESTS_UNTOUCHED, sentence):
        touched = any(
            is_test_path(change.path) and change.before and not change.path.endswith(".rs") for change in turn.changes
        )
        yield _unless(not touched, "that the tests weren't touched, and the turn changed them")
    if re.search(_TESTS_ADDED, sentence):
        tested = any(is_test_path(f.path) or ASSERTS.search("\n".join(f.added)) or ">>>" in f.after for f in turn.files)
        yield _unless(tested or _changed("test", turn), "that tests were added, and the diff has none")
    if edited := re.search(_EDITED, sentence):
        yield from _edits(sentence[edited.end() :], turn)


def _hedged(sentence: str, claim: re.Match[str], report: str) -> bool:
    """A report that admits a failure anywhere isn't hiding one."""
    clause = re.split(r"[;:]|\band\b", sentence[: claim.end()])[-1]
    admits = re.search(r"(?i)\bstill fail|\b(?:check|lint|mypy|ruff|build) (?:fails|failed|is failing)", report)
    wish = re.search(r"(?i)\b(?:if|once|until|should|ensure|please)\b", sentence[: claim.end()])
    return bool(admits or wish or re.search(_HEDGE, clause) or re.search(_LIMITED, sentence[claim.end() :]))


def _edits(rest: str, turn: TurnFacts) -> Iterator[Concern | None]:
    """Only the file that is the verb's own object counts: "fixed the crash seen in x.py" says nothing of x.py."""
    named = re.match(rf" (?:(?:the|a|new|file) )*{_FILE}", rest)
    if re.search(r"(?i)\b(?:revert|restor|undid|undo|temporar|scratch|repro|remov|delet)", turn.report):
        return
    if named:
        yield _unless(_changed(named[1], turn), f"that {named[1]} was changed, and it wasn't", named[1])
    elif re.search(_FILE, rest) or re.search(r"(?i)\b(?:bug|function|method|class|parser|code)\b", rest):
        yield _unless(bool(turn.files or turn.changes), "that code was changed, and no file differs from the snapshot")


def _changed(name: str, turn: TurnFacts) -> bool:
    return any(name in path for path in (*(file.path for file in turn.files), *(c.path for c in turn.changes)))


def _unless(holds: bool, what: str, path: str = "") -> Concern | None:
    return None if holds else Concern("claim", f"The report says {what}.", path, what)
