"""Private-use characters that stand, inside ordinary strings, for what can't be known without running a command.

They travel through variables, pipes and files like any other text, which is how a secret is followed to the network.
"""

UNKNOWN = "\ue000"
SECRET = "\ue001"  # the content of a secret file, or the whole environment
TOKEN = "\ue002"  # one credential from a variable
FETCHED = "\ue003"  # text from the network
LISTING = "\ue004"  # brackets the number of a list of paths, which is only worked out if a rule needs it
SPLIT = "\ue005"  # a boundary between two words
HERE = "\ue006"  # starts a redirect's target that is the input itself, not a file's name

_VAGUE = (UNKNOWN, SECRET, TOKEN, FETCHED, LISTING)


def is_vague(text: str) -> bool:
    return not text.isascii() and any(mark in text for mark in _VAGUE)


def taints(text: str) -> str:
    return "".join(mark for mark in (SECRET, TOKEN, FETCHED) if mark in text)


def shown(text: str) -> str:
    return text if text.isascii() else text.translate(dict.fromkeys(range(0xE000, 0xE007), "…"))


def quoted(text: str) -> str:
    """A short, printable form for a reason."""
    line = "".join(letter if letter.isprintable() else " " for letter in shown(text[:200]))
    return "`" + (line if len(line) <= 100 else line[:99] + "…").replace("`", "'") + "`"
