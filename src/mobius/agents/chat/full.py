"""A capable model's turn: it sees the briefing and many files, may ask for more, and edits any of them."""

from mobius.agents.base import Handoff, Turn
from mobius.agents.chat.conversation import Conversation, prompt
from mobius.agents.chat.edits import Edit, apply_edits, parse_edits
from mobius.agents.chat.view import Refused, View
from mobius.agents.handoff import HANDOFF_SCHEMA, parse_handoff, required_handoff
from mobius.agents.replies import last_object
from mobius.text import clip

MAX_ROUNDS = 5
MAX_READS = 10


def full_turn(turn: Turn, conversation: Conversation, room: int) -> Handoff:
    """`room` is how many characters of files one message may hold."""
    view = View(turn)
    if turn.max_tokens is not None:
        room = min(room, turn.max_tokens)  # about a quarter of the tokens that are left
    message = prompt(
        "turn",
        task=turn.prompt,
        names=clip("\n".join(view.names), room // 8),
        files=_files(view, view.ranked(), room),
        editing=prompt("read_only" if turn.read_only else "editing"),
    )
    for _ in range(MAX_ROUNDS):
        turn.on_activity("thinking")
        completion = conversation.say(message)
        edits, prose = parse_edits(completion.text)
        if wanted := [edit.name for edit in edits if edit.verb == "read"][:MAX_READS]:
            turn.on_activity(f"reading {', '.join(wanted)}")
            problems = ["The model was still asking for files."]
            message = prompt("more_files", files="\n\n".join(_file(view, name, room // len(wanted)) for name in wanted))
        elif problems := _apply(turn, view, edits, completion.cut_off):
            message = prompt("refused", problems="\n".join(problems))
        else:
            return _hand_off(turn, conversation, prose)
    report = "No edit was applied in this turn.\n" + "\n".join(problems)
    return Handoff(report="" if turn.read_only else report, directive=turn.directive or report)


def _apply(turn: Turn, view: View, edits: list[Edit], cut_off: bool) -> list[str]:
    if cut_off:
        return ["The answer was cut off for its length. Do less at once."]
    if not edits:
        return []
    if turn.read_only:
        return ["This turn is read-only."]
    turn.on_activity(f"editing {', '.join(dict.fromkeys(edit.name for edit in edits))}")
    return apply_edits(edits, view, turn.may_edit)


def _hand_off(turn: Turn, conversation: Conversation, prose: str) -> Handoff:
    found = last_object(prose)
    if found and "status" in found.data:
        return parse_handoff(prose)
    turn.on_activity("handing off")
    completion = conversation.say(prompt("hand_off"), HANDOFF_SCHEMA)
    return required_handoff(completion.text.strip() or prose, turn.seat, conversation.usage)


def _files(view: View, names: list[str], room: int) -> str:
    shown, left = [], room
    for name in names:
        if left < room // 20:
            break
        shown.append(_file(view, name, min(left, room // 2)))
        left -= len(shown[-1])
    return "\n\n".join(shown)


def _file(view: View, name: str, limit: int) -> str:
    try:
        text = view.show(name, limit)
    except Refused as refusal:
        return f"{name} can't be shown: {refusal}."
    partial = "" if view.locate(name) in view.seen_whole else " partial"
    return f'<file path="{name}"{partial}>\n{text}</file>'
