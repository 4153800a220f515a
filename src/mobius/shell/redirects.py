"""Where a statement's input comes from, and what its output would overwrite."""

from tree_sitter import Node

from mobius.shell.call import Call
from mobius.shell.case import Case
from mobius.shell.marks import FETCHED, HERE, SECRET, TOKEN, UNKNOWN
from mobius.shell.names import is_secret_path
from mobius.shell.words import Words

_SOCKETS = ("/dev/tcp/", "/dev/udp/")


class Redirects:
    def __init__(self, nodes: tuple[Node, ...], words: Words, case: Case, call: Call) -> None:
        self.case = case
        self.call = call
        self.stdin = call.stdin
        self.arguments: list[str] = []
        """Words after a redirect's target, which the grammar counts as further targets."""
        self.targets: list[tuple[str, bool, bool]] = []
        for node in nodes:
            operator = next((child.type for child in node.children if not child.is_named), "")
            target, *rest = node.children_by_field_name("destination") or [node]
            word = words.value(target)
            self.arguments += [field for extra in rest for field in words.fields(extra)]
            descriptor = node.child_by_field_name("descriptor")
            if operator == "<":
                self.stdin = self._input(word)
            elif ">" in operator and target is not node and not (operator == ">&" and (word.isdigit() or word == "-")):
                self.targets.append((word, ">>" in operator, not descriptor or descriptor.text == b"1"))

    def _input(self, word: str) -> str:
        if word.startswith(HERE):
            return word[1:]
        if word.startswith(_SOCKETS):
            return FETCHED
        return SECRET if is_secret_path(word) else self.case.read(word, self.call) or unread_file(word)

    def write(self, output: str) -> str:
        """Judge each file that is written, and answer with the output that is left."""
        for word, appends, takes_output in self.targets:
            if word.startswith(_SOCKETS):
                self._socket(word, output)
            elif word != "/dev/null":
                from mobius.shell.loss import write_file

                write_file(self.case, self.call, word, output if takes_output else UNKNOWN, appends=appends)
        return "" if any(takes_output for _, _, takes_output in self.targets) else output

    def _socket(self, word: str, output: str) -> None:
        from mobius.shell.leaks import report_leak

        if SECRET in output or TOKEN in output:
            report_leak(self.case, word, output)
        elif self.case.commands and "-i" in self.case.commands[-1]:
            reason = "This hands a shell on this machine to another host."
            self.case.report("irreversible", "secrets.reverse-shell", reason, forbidden=True)


def unread_file(word: str) -> str:
    """Stands for the text of a file that can't be read, and keeps its name."""
    return "" if word == "/dev/null" else f"{UNKNOWN}file:{word}"
