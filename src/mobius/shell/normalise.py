"""Rewrites the spellings that tree-sitter-bash misreads into equivalents that it reads well.

The grammar splits a word at a line continuation, joins a line that starts with a backslash to the one before,
overlooks backticks in a here-document, and fails on much that may follow `<<EOF`. Each would hide a command, or refuse
a good one.
"""

import re

from mobius.shell.limits import MAX_DEPTH, MAX_SYNTAX, Unreadable
from mobius.shell.marks import HERE

_SPECIAL = re.compile(r"""[\\'"`$#<()}\n]""")
_HEREDOC = r"""<(-?)[ \t]*((?:'[^']*'|"[^"]*"|\\.|[^\s;&|<>()'"\\])+)"""


def normalise(source: str) -> str:
    return _Scanner(source, 0).code("")


def single_quoted(text: str) -> str:
    return "'" + text.replace("'", "'\"'\"'") + "'"


class _Scanner:
    def __init__(self, source: str, depth: int) -> None:
        self.source = source
        self.at = 0
        self.depth = depth
        self.syntax = 0
        self.waiting: list[tuple[list[str], int, str, bool]] = []

    def code(self, closer: str, *, literal: bool = False) -> str:
        """Read up to `closer`. In arithmetic and `${…}`, which are `literal`, `#` and `<<` mean other things."""
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise Unreadable(f"it nests more than {MAX_DEPTH} levels deep")
        out: list[str] = []
        while letter := self._advance(out):
            self.syntax += len(out[-1]) + 1
            if self.syntax > MAX_SYNTAX:
                raise Unreadable(f"it has more than {MAX_SYNTAX:,} characters outside quotes")
            if letter == closer:
                out.append(letter)
                break
            out.append(letter if literal and letter in "#<\n" else self._in_code(letter, out, literal))
        if not closer:
            self._read_bodies()
        self.depth -= 1
        return out[0] if len(out) == 1 else "".join(out)

    def text(self, closer: str) -> str:
        """The inside of double quotes or, with no closer, of a here-document that expands."""
        out: list[str] = []
        while letter := self._advance(out):
            if letter == closer:
                return "".join(out)
            if letter == "\\":
                escaped = self._take(1)
                out.append({"\n": "", "": "\\\\", '"': '\\"' if closer else '\\\\\\"'}.get(escaped, "\\" + escaped))
            elif letter in "$`":
                out.append(self._dollar(quoted=True) if letter == "$" else self._backticks())
            else:
                out.append('\\"' if letter == '"' else letter)
        if closer:
            raise Unreadable("a double quote is never closed")
        return "".join(out)

    def _advance(self, out: list[str]) -> str:
        found = _SPECIAL.search(self.source, self.at)
        out.append(self.source[self.at : found.start() if found else None])
        self.at = found.end() if found else len(self.source)
        return found[0] if found else ""

    def _take(self, count: int) -> str:
        self.at += count
        return self.source[self.at - count : self.at]

    def _match(self, pattern: str, problem: str) -> re.Match[str]:
        found = re.compile(pattern, re.DOTALL).match(self.source, self.at)
        if not found:
            raise Unreadable(problem)
        self.at = found.end()
        return found

    def _in_code(self, letter: str, out: list[str], literal: bool) -> str:
        match letter:
            case "\\":
                escaped = self._take(1)
                return "" if escaped in "\n" else single_quoted(escaped)
            case "'":
                return "'" + self._match(r"[^']*'", "a single quote is never closed")[0]
            case '"':
                return '"' + self.text('"') + '"'
            case "`":
                return self._backticks()
            case "$":
                return self._dollar(quoted=False)
            case "(":
                return "(" + self.code(")", literal=literal or self.source.startswith("(", self.at))
            case "#":
                return self._comment()
            case "<":
                return self._input(out)
            case "\n":
                self._read_bodies()
        return letter

    def _comment(self) -> str:
        before = self.source[max(self.at - 3, 0) : self.at - 1]
        if before and (before[-1] not in " \t\n;&|(" or before[:-1] == "\\"):
            return "'#'"
        self._match(r"[^\n]*", "")
        return ""

    def _dollar(self, *, quoted: bool) -> str:
        following = self.source[self.at : self.at + 1]
        if following == "(":
            return "$" + self._take(1) + self.code(")", literal=self.source.startswith("(", self.at))
        if following == "{":
            return "$" + self._take(1) + self.code("}", literal=True)
        if following == "'" and not quoted:
            body = self._match(r"'((?:[^'\\]|\\.)*)'", "a single quote is never closed")[1]
            return single_quoted(unescape(body))
        if following == '"' and not quoted:
            return ""
        if following and following.isascii() and (following.isalnum() or following in "_@*#?$!-"):
            return "${" + self._match(r"[A-Za-z_][A-Za-z0-9_]*|.", "")[0] + "}"
        return "\\$" if quoted else "'$'"

    def _backticks(self) -> str:
        body = self._match(r"((?:[^`\\]|\\.)*)`", "a backtick is never closed")[1]
        inner = _Scanner(re.sub(r"\\([`$\\])", r"\1", body), self.depth).code("")
        return f"$( {inner}\n)" if inner.strip() else ""

    def _input(self, out: list[str]) -> str:
        if self.source.startswith("<<", self.at):
            self._match(r"<<[ \t]*", "")
            return "< " + HERE
        if not self.source.startswith("<", self.at):
            return "<"
        found = self._match(_HEREDOC, "a here-document has no delimiter")
        self.waiting.append((out, len(out), found[2], bool(found[1])))
        return ""

    def _read_bodies(self) -> None:
        """Put each here-document, as a quoted word, where its `<<` stood."""
        waiting, self.waiting = self.waiting, []
        for out, index, spelling, strips_tabs in waiting:
            delimiter = re.sub(r"""['"\\]""", "", spelling)
            rest = self.source[self.at :]
            end = re.search(("^\t*" if strips_tabs else "^") + re.escape(delimiter) + r"(?:$|(?=\)))", rest, re.M)
            body = rest[: end.start()] if end else rest
            self.at += end.end() if end else len(rest)
            word = single_quoted(body) if delimiter != spelling else f'"{_Scanner(body, self.depth).text("")}"'
            out[index] = f"< {HERE}{word} "


def unescape(text: str) -> str:
    """Backslash escapes as `$'…'`, `printf` and `echo -e` read them."""

    def one(found: re.Match[str]) -> str:
        code = found[1]
        if code[0] in "01234567":
            return chr(int(code, 8))
        if len(code) > 1:
            return chr(int(code[1:], 16))
        return {"n": "\n", "t": "\t", "r": "\r", "\\": "\\", "'": "'", '"': '"'}.get(code, found[0])

    return re.sub(r"\\(x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{4}|[0-7]{1,3}|.)", one, text) if "\\" in text else text
