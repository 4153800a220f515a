"""A patch as numbered lines, each coloured by its file's language."""

import html
import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from pathlib import PurePath
from typing import TYPE_CHECKING, NamedTuple

from markupsafe import Markup, escape

if TYPE_CHECKING:
    from pygments.lexer import Lexer

MAX_COLOURED = 60_000
"""Characters of one patch that are coloured. The rest is plain, as is a hunk with a very long line."""
MAX_LINE = 500

_FILE = re.compile(r"^(?=diff --git )", re.MULTILINE)
_HUNK = re.compile(r"^(?=@@ )", re.MULTILINE)
_RANGES = re.compile(r"@@ -(\d{1,9})(?:,\d+)? \+(\d{1,9})")
_UNUSUAL = re.compile(r"[^\t\n -~]")
_KINDS = {"+": "added", "-": "removed", " ": "same"}


class Line(NamedTuple):
    kind: str
    number: int | None
    html: Markup


class File(NamedTuple):
    path: str
    remark: str
    lines: list[Line]


def exactly(text: str) -> str:
    """For what is to be approved: a character that would hide or reorder others is spelled out, not dropped."""

    def shown(found: re.Match[str]) -> str:
        hidden = unicodedata.category(found[0]) in ("Cc", "Cf", "Cs", "Zl", "Zp")
        return found[0].encode("unicode_escape").decode() if hidden else found[0]

    return _UNUSUAL.sub(shown, text)


def files_of(patch: str) -> Iterator[File]:
    spent = 0
    for section in filter(str.strip, _FILE.split(exactly(patch.replace("\r\n", "\n")))):
        header, *hunks = _HUNK.split(section)
        first, *facts = header.rstrip("\n").split("\n")
        names = first.removeprefix("diff --git ")
        named = [
            fact[4:].rstrip("\t") for fact in facts if fact.startswith(("--- ", "+++ ")) and fact[4:] != "/dev/null"
        ]
        path = re.sub(r'^("?)[ab]/', r"\1", named[-1] if named else names[len(names) // 2 + 1 :])
        remark = "; ".join(fact for fact in facts if not fact.startswith(("index ", "--- ", "+++ ")))
        lines: list[Line] = []
        for hunk in hunks:
            spent += len(hunk)
            lines += _lines(hunk, _lexer(PurePath(path).suffix) if spent < MAX_COLOURED else None)
        yield File(path if names != first else first, remark.replace(" mode 100644", ""), lines)


def _lines(hunk: str, lexer: "Lexer | None") -> Iterator[Line]:
    heading, *rows = hunk.rstrip("\n").split("\n")
    ranges = _RANGES.match(heading)
    old, new = map(int, ranges.groups()) if ranges else (0, 0)
    yield Line("remark", None, escape(heading))
    for row, code in zip(rows, _coloured([row[1:] for row in rows], lexer), strict=True):
        if kind := _KINDS.get(row[:1]):
            yield Line(kind, old if kind == "removed" else new, code)
            old, new = old + (kind != "added"), new + (kind != "removed")
        else:
            yield Line("remark", None, escape(row))


def _coloured(rows: list[str], lexer: "Lexer | None") -> list[Markup]:
    if not lexer or not rows or max(map(len, rows)) > MAX_LINE:
        return [escape(row) for row in rows]
    lines = [""]
    tokens = lexer.get_tokens_unprocessed("\n".join(rows) + "\n")
    for style, run in groupby(tokens, lambda token: _style(token[1])):
        for at, piece in enumerate(html.escape("".join(token[2] for token in run)).split("\n")):
            if at:
                lines.append("")
            lines[-1] += f'<span class="{style}">{piece}</span>' if style and piece else piece
    return [Markup(line) for line in lines[:-1]] if len(lines) == len(rows) + 1 else _coloured(rows, None)


@lru_cache(maxsize=256)
def _style(token: tuple[str, ...]) -> str:
    styles = {"Comment": "c", "Keyword": "k", "Word": "k", "String": "s", "Number": "n", "Function": "f", "Class": "f"}
    return next((styles[part] for part in token if part in styles), "")


@lru_cache(maxsize=256)
def _lexer(suffix: str) -> "Lexer | None":
    """Pygments' own look-up would also import every installed plug-in, and compile every pattern of file names."""
    from pygments.lexers import find_lexer_class, get_all_lexers

    names = [name for name, _, patterns, _ in get_all_lexers(plugins=False) if f"*{suffix}" in patterns]
    found = find_lexer_class(min(names, key=len)) if suffix and names else None
    return found() if found else None
