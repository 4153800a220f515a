"""A small model's turn. It follows one short instruction at a time, and writes code in a fence but not in JSON."""

import re
from pathlib import PurePosixPath

from mobius.agents.base import AgentFailed, Handoff, Turn
from mobius.agents.chat.conversation import Conversation, prompt
from mobius.agents.chat.edits import Edit, apply_edits
from mobius.agents.chat.splice import splice
from mobius.agents.chat.view import Refused, View, named_paths
from mobius.agents.handoff import parse_handoff, required_handoff
from mobius.agents.schemas import strict_object
from mobius.secrets import redact
from mobius.text import clip, count_tokens, same_words

MAX_FILE = 6_000
"""Characters."""
MAX_NOTE = 1_500

_FENCED = re.compile(r"^(`{3,})[^\n`]*\n(.*?)^\1[ \t]*$", re.S | re.M)
_TEST = re.compile(r"(?:^|[/_.])(?:tests?|specs?|conftest)[/_.]")
_NEW_FILE = re.compile(r"[\w/-]{2,}\.(?:py|[jt]sx?|go|rs|rb|java|c|h|cpp|sh|md|txt|html|css|json|toml|ya?ml)")
_FAILURE = re.compile(r"^\W*(?:E\s+)?\w*(?:Error|Exception|error|assert)\b.*", re.M)
_VERDICT = strict_object(
    report={"type": "string", "pattern": r'^[^"\\\n]{10,160}$'},
    status={"type": "string", "enum": ["done", "continue"]},
)


def compact_turn(turn: Turn, conversation: Conversation) -> Handoff:
    """Review the partner's work, and rewrite one file if that is found wanting."""
    view = View(turn)
    name = _target(turn, view)
    try:
        text = view.show(name, MAX_FILE) if name in view.names else ""
    except Refused as refusal:
        raise AgentFailed("crash", f"{turn.seat} can't work on {name}: {refusal}.", "Name another file.") from refusal
    shown = {"task": _task(turn), "name": name, "language": _language(name), "text": text.rstrip()}
    if turn.cycle > 1 and (turn.read_only or turn.check_passed is not False):
        turn.on_activity(f"reviewing {name}")
        verdict = _verdict(conversation, prompt("compact_review", **shown))
        if turn.read_only:  # a report would replace the one under review
            return verdict.but(report="", directive=verdict.report)
        if verdict.status == "done":
            return verdict
        conversation.forget()
    if turn.read_only:
        turn.on_activity(f"reading {name}")
        answer = conversation.say(prompt("compact_report", **shown), limit=400)
        return required_handoff(answer.text, turn.seat, conversation.usage)
    turn.on_activity(f"writing {name}")
    code = conversation.say(prompt("compact_edit", **shown), limit=400 + 2 * count_tokens(text), vary=turn.cycle > 1)
    if problems := _apply(turn, view, name, code.text):
        return Handoff(report=f"No edit was applied. {' '.join(problems)}", directive=turn.goal)
    turn.on_activity("handing off")
    return _verdict(conversation, prompt("compact_hand_off", name=name))


def _verdict(conversation: Conversation, message: str) -> Handoff:
    return parse_handoff(conversation.say(message, _VERDICT, limit=200).text)


def _task(turn: Turn) -> str:
    lines = [f"Goal: {clip(turn.goal, MAX_NOTE)}"]
    if turn.directive and same_words(turn.directive) != same_words(turn.goal):
        lines.append(f"Your partner says: {clip(turn.directive, MAX_NOTE)}")
    if turn.check_passed:
        lines.append("The tests pass.")
    elif turn.check_passed is False:
        errors = dict.fromkeys(_FAILURE.findall(turn.check_output[-20_000:]))
        lines.append(f"The tests fail: {clip(redact(chr(10).join(errors) or turn.check_output), 300)}")
    return "\n".join(lines)


def _target(turn: Turn, view: View) -> str:
    """The file to work on: a test only if there is nothing else, as the easy way to pass one is to weaken it."""
    ranked = view.ranked()
    known = {PurePosixPath(name).name for name in view.names}
    named = named_paths(f"{turn.goal}\n{turn.directive}")
    existing = [name for path in named for name in ranked if f"/{name}".endswith(f"/{path}")]
    new = [path for path in named if _NEW_FILE.fullmatch(path) and PurePosixPath(path).name not in known]
    if candidates := [*existing, *new, *ranked]:
        return min(candidates, key=lambda name: bool(_TEST.search(name)))
    raise AgentFailed("crash", f"{turn.seat} found no file to work on.", "Name one in the goal.")


def _language(name: str) -> str:
    suffix = PurePosixPath(name).suffix[1:]
    return {"py": "python", "js": "javascript"}.get(suffix, suffix)


def _apply(turn: Turn, view: View, name: str, answer: str) -> list[str]:
    block = _FENCED.search(answer)
    if not block or not block[2].strip():
        return ["The model wrote no complete code block."]
    try:
        path = view.locate(name)
        code = splice(view.read(path), block[2]) if path.suffix == ".py" and path in view.seen_whole else block[2]
    except Refused as refusal:
        return [f"{name}: {refusal}."]
    return apply_edits([Edit("write", name, code)], view, turn.may_edit)
