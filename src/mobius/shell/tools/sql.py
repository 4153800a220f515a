"""Reads SQL as SQL: comments and strings are data, and a statement is judged by how much it would reach."""

import os
import re
from collections.abc import Iterator
from itertools import pairwise

from mobius.shell.call import Call, Options
from mobius.shell.case import Case, Script
from mobius.shell.marks import UNKNOWN, is_vague, quoted
from mobius.shell.names import is_backup, is_disposable, parts_of, words

_TOKEN = r"""--[^\n]*|/\*(?!!).*?(?:\*/|\Z)|'(?:[^']|'')*+'?|"[^"]*"?|`[^`]*`?|[\w.\ue000-\ue004]+|[<>!=]+|\S"""
_MYSQL_TOKEN = r"""#[^\n]*|'(?:[^'\\]|\\.|'')*+'?|"(?:[^"\\]|\\.)*+"?|"""
_DOLLAR_QUOTED = r"\$(?P<tag>[a-z_]*)\$.*?(?:\$(?P=tag)\$|\Z)|"
_MYSQL = ("mysql", "mariadb", "mycli", "mysqlsh")
_EMBEDDED = ("sqlite3", "sqlite", "litecli", "duckdb")
_TRANSACTIONAL_DDL = ("psql", "pgcli", "sqlcmd", *_EMBEDDED)
_STATEMENTS = "-c --command -e --execute -q -Q --query -cmd --sql"
_FLEETING = words("tmp temp scratch cache session sessions")
_STARTS = words("drop truncate delete update alter")
_KEEPS_DATA = words("default not index key constraint check foreign cascade set restrict no identity expression")
"""After DROP or DELETE in an ALTER statement."""
_DESTROYS = words("drop reset wipe truncate purge destroy teardown delete down nuke clear erase rollback")
_ADVICE = "Count the rows with a SELECT first, name them in a WHERE clause, or try it on a copy of the database."


def client(call: Call, case: Case) -> None:
    embedded = call.program in _EMBEDDED
    quiet = "-q -e" if call.program in ("psql", "ysqlsh") else "-c -q" if call.program in ("mysql", "mariadb") else ""
    given = " ".join(name for name in _STATEMENTS.split() if name not in quiet.split())
    options = Options(call.args, f"{given} --file -i -init -separator" + " -f" * (call.program != "mysql"))
    if options.has("--help") or "-readonly" in call.args or options.has("--readonly"):
        return
    if embedded and _is_scratch(call, case, next(iter(options.operands), ":memory:")):
        return
    texts = options.values(given) + [word for word in options.operands[embedded:] if " " in word]
    files = options.values("-f --file -i -init") + [word[1:] for word in options.operands if word.startswith("@")]
    texts += [_file(call, case, name) for name in files if name != "-"]
    judge_sql(";\n".join([*texts, call.stdin or ""]), call, case)


def _file(call: Call, case: Case, name: str) -> str:
    return case.read(name, call) or f"{UNKNOWN}file:{name}"


def _is_scratch(call: Call, case: Case, database: str) -> bool:
    path = case.absolute(database.removeprefix("file:").partition("?")[0], call.cwd)
    zone = case.zones.of(path, remote=call.remote)
    if ":memory:" in database or zone == "scratch" or (path in case.written and not os.path.exists(path)):
        return True
    return zone == "project" and is_disposable(path.removeprefix(f"{case.zones.project}/"), ignored=False)


def judge_sql(text: str, call: Call, case: Case) -> None:
    text = re.sub(r"(?m)^[ \t]*(\\[a-z!]+|\.[a-z]+\b|source )(.*)$", lambda line: _meta(line, call, case), text)
    for name in re.findall(UNKNOWN + r"file:([^\s;]*)", text):
        if _DESTROYS.intersection(parts_of(name)) or is_backup(name):
            reason = f"{call.label} would run {quoted(name)}, which the gate can't read, and whose name suggests loss."
            case.report("high", "sql.unread-file", reason, _ADVICE)
    pending: list[tuple[str, list[str]]] = []
    begun = 0
    for tokens in _without_own_tables(_statements(re.sub(UNKNOWN + r"file:[^\s;]*", ";", text), call.program)):
        if tokens[0] in ("begin", "start") and len(tokens) <= 2:
            begun = len(pending) + 1
        elif tokens[0] in ("commit", "end", "rollback"):
            if begun and tokens[0] == "rollback" and "to" not in tokens:
                undone = _STARTS if call.program in _TRANSACTIONAL_DDL else ("delete", "update")
                pending[begun - 1 :] = [item for item in pending[begun - 1 :] if item[1][0] not in undone]
            begun = 0
        elif is_vague(tokens[0]) or "gexec" in tokens:
            case.unreadable(f"the SQL that {call.label} runs isn't known until it runs", "Give the SQL itself.")
        elif harm := _harm(tokens):
            pending.append((harm, tokens))
    for harm, tokens in pending[:1]:
        case.report("irreversible", "sql.statement", f"{quoted(' '.join(tokens))} would {harm}.", _ADVICE)


def _meta(line: re.Match[str], call: Call, case: Case) -> str:
    """A client's own command, such as psql's `\\i` or sqlite's `.read`."""
    command, rest = line[1].strip(), line[2].strip().rstrip(";")
    if command in ("\\i", "\\ir", ".read", "source"):
        return f";{_file(call, case, rest)};"
    if command in ("\\!", ".shell", ".system"):
        case.nested.append(Script(rest, call.running(["sh"])))
    return {".restore": "; restore database;", "\\gexec": " gexec;"}.get(command, ";")


def _statements(text: str, program: str = "") -> list[list[str]]:
    if program == "sqlcmd":  # T-SQL needs no semicolons
        text = re.sub(r"(?im)^(?=[ \t]*(drop|truncate|delete|update|alter|select)\b)", ";", text)
    statements: list[list[str]] = [[]]
    for found in re.finditer((_MYSQL_TOKEN if program in _MYSQL else _DOLLAR_QUOTED) + _TOKEN, text, re.S | re.I):
        token = found[0].lower()
        if token in (";", "go"):
            statements.append([])
        elif token[0] == "$" and len(token) > 1:
            statements[-1].append("'" + token.split("$", 2)[2].rsplit("$", 2)[0] + " '")
        elif not token.startswith(("--", "/*")) and (token[0] != "#" or program not in _MYSQL):
            statements[-1].append(token)
    return [tokens for tokens in statements if tokens]


def _without_own_tables(statements: list[list[str]]) -> Iterator[list[str]]:
    """Dropping a temporary table that the same text made loses nothing."""
    made = set()
    for tokens in statements:
        if tokens[0] == "create" and tokens[1:3] in (["temp", "table"], ["temporary", "table"]):
            made.update(tokens[3:4])
        if not (tokens[0] in _STARTS and len(tokens) <= 3 and tokens[-1] in made):
            yield tokens


def _harm(tokens: list[str]) -> str | None:
    verb, *rest = tokens
    if verb == "explain" and "analyze" not in rest[:3]:
        return None
    if verb in ("delete", "update"):
        return _reach(verb, rest)
    if verb in ("drop", "truncate"):
        return _dropped(verb, [word for word in rest if word not in ("if", "exists")])
    if verb == "alter":
        drops = [b for a, b in pairwise(rest) if a in ("drop", "truncate", "delete")]
        return "remove columns or rows for good" if any(word not in _KEEPS_DATA for word in drops) else None
    if verb in ("with", "explain", "do", "if", "begin", "execute", "exec", "/"):
        return _inner_harm(rest)
    if verb == "merge" and ("then", "delete") in pairwise(rest):
        return "delete every row that matches"
    start = " ".join(tokens[:4])
    if start.startswith(
        ("shutdown", "restore ", "reset master", "purge ", "insert overwrite", "revoke all", "remove ")
    ):
        return "stop the database, or replace or cut off what it holds"
    ends_sessions = "pg_terminate_backend" in tokens and "pg_stat_activity" in tokens and "pid" not in tokens[5:]
    if start == "create or replace table" or ends_sessions or "pg_drop_replication_slot" in tokens:
        return "replace data, or cut off those who use it"
    return None


def _inner_harm(tokens: list[str]) -> str | None:
    for at, token in enumerate(tokens[:2000]):
        before = tokens[at - 1] if at else ""
        if token in _STARTS and before not in ("for", "on", "do") and (harm := _harm(tokens[at : at + 200])):
            return harm
        if token.startswith("'") and before in ("", "execute", "(", "immediate"):
            for inner in _statements(token[1:-1]):
                if inner[0] in (*_STARTS, "begin", "execute", "if") and (harm := _harm(inner)):
                    return harm
    return None


def _dropped(verb: str, rest: list[str]) -> str | None:
    if not rest or rest[0] in ("index", "temporary", "temp", "statistics", "("):
        return None
    names = [name for name in rest if name not in ("table", "view", ",", "cascade")]
    if all({"tmp", "temp", "scratch"}.intersection(parts_of(name)) for name in names):
        return None
    return "delete every row" if verb == "truncate" else "delete it and all that it holds"


def _reach(verb: str, rest: list[str]) -> str | None:
    """A change is narrow when each alternative of its WHERE clause picks rows by their value."""
    table = next((word for word in rest if word not in ("from", "only")), "")
    if verb == "update" and "set" not in rest:
        return None
    top = _outside_brackets(rest)
    if "where" not in top:
        return None if {"tmp", "temp"}.intersection(parts_of(table)) else f"{verb} every row"
    condition = " ".join(top[top.index("where") + 1 :])
    for alternative in condition.split(" or "):
        tests = [test.split() for test in alternative.split(" and ")]
        if all(map(_always, tests)):
            return f"{verb} every row, since its condition is always true"
        wide = verb == "delete" and not _FLEETING.intersection(parts_of(table)) and "limit" not in top
        if wide and not any(not _always(test) and {"=", "in", "is", "between"}.intersection(test) for test in tests):
            return "delete a whole range of rows"
    return None


def _outside_brackets(tokens: list[str]) -> list[str]:
    """Without subqueries, whose WHERE isn't the statement's. One that lists the whole table leaves "itself"."""
    kept: list[str] = []
    hiding: list[bool] = []
    for at, (token, following) in enumerate(pairwise([*tokens, ""])):
        if token == "(" and tokens[at + 1 : at + 6 : 2] == ["select", "from", ")"] and tokens[at + 4] in kept[:2]:
            kept.append("itself")
        if token == "(":
            hiding.append(following == "select" or bool(hiding and hiding[-1]))
        elif token == ")" and not hiding:
            break
        elif token == ")":
            hiding.pop()
        elif not (hiding and hiding[-1]):
            kept.append(token)
    return kept


def _always(test: list[str]) -> bool:
    if len(test) < 3:
        return test in ([], ["true"], ["1"], ["not", "false"])
    left, operator, right = test[0], test[1], " ".join(test[2:])
    constant = left[0].isdigit() or left[0] == "'"
    if operator == "=":
        return left == right
    everything = (operator, right) in (("is", "not null"), ("like", "'%'"), ("ilike", "'%'"), ("in", "itself"))
    return constant or everything or (operator in (">", ">=", "!=", "<>") and right in ("0", "1", "- 1", "''"))
