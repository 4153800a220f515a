"""Code handed to Python, Node, Perl, Ruby or PHP. It finds calls that delete, not what a whole program does."""

import re

from mobius.shell.call import Call
from mobius.shell.case import Case, Script
from mobius.shell.limits import STEP
from mobius.shell.marks import SECRET, UNKNOWN
from mobius.shell.names import is_secret_path
from mobius.shell.normalise import single_quoted

_STRING = (
    r"(?s)(?<![^\s;])#[^\n]*|\"{3}.*?(?:\"{3}|\Z)|'{3}.*?(?:'{3}|\Z)"
    r"""|"(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?|`[^`]*`"""
)
_SLOT = "\ue007"
_CALL = r"(?<![\w])([A-Za-z_]\w*)(?:\s*\(|[ \t]*(?=[\ue007$<]|glob))"
_TREES = (
    "rmtree",
    "rm_rf",
    "rm_r",
    "remove_tree",
    "remove_dir",
    "remove_entry",
    "removeSync",
    "emptyDirSync",
    "rimraf",
)
_FILES = ("unlink", "unlinkSync", "rmSync", "rm", "rm_f", "rmdirSync", "truncateSync")
_QUALIFIED = ("os.remove", ").remove", "os.truncate", "File.delete", "Deno.remove", "file.remove")
_COPIES = ("shutil.copy", "shutil.copy2", "shutil.copyfile", "shutil.move", "os.replace", "os.rename", "copyFileSync",
           "renameSync")  # fmt: skip
_RUNS = ("system", "popen", "Popen", "execSync", "exec", "shell_exec", "spawnSync", "spawn", "check_call", "run",
         "call", "check_output", "execFileSync", "getoutput", "passthru")  # fmt: skip
_QUERIES = ("execute", "executescript", "query", "exec", "text", "run", "$executeRawUnsafe", "executeRawUnsafe")
_BULK = (
    r"\.(drop_all|dropDatabase|drop_database|drop_collection|flushall|flushdb|destroy_all|delete_all"
    r"|delete_(bucket|table|stack|db_\w+|cluster|volume|snapshot|objects)|terminate_instances"
    r"|deleteMany(?=\(\s*(\{\s*\})?\s*\))|delete_many(?=\(\{\}\))|(all\(\)|objects|indices)\.delete)\b"
)


def judge_code(code: str, call: Call, case: Case) -> None:
    _Code(code, call, case).judge()


class _Code:
    def __init__(self, code: str, call: Call, case: Case) -> None:
        self.call, self.case = call, case
        self.strings: list[str] = []
        self.bare = re.sub(_STRING, self._set_aside, code.replace(_SLOT, ""))
        """The code without comments, and with each string replaced by its number."""
        self.throwaway = ":memory:" in code or "settings.configure" in code
        self.makes_temp = bool(re.search(r"(?i)tmp|temp(?!late)", self.bare))
        self.opens_scratch = self.makes_temp or any(text.startswith("/tmp/") for text in self.strings)

    def _set_aside(self, found: re.Match[str]) -> str:
        text = found[0]
        if text[0] == "#":
            return ""
        self.strings.append(text[3:-3] if text[:3] in ('"""', "'''") else text[1:-1])
        slot = f"{_SLOT}{len(self.strings) - 1}{_SLOT}"
        return f"system({slot})" if text[0] == "`" and self.call.program in ("perl", "ruby", "php") else slot

    def judge(self) -> None:
        for found in re.finditer(_CALL, self.bare):
            before = self.bare[max(found.start() - 200, 0) : found.start()].rpartition("\n")[2]
            self._call(found[1], before, found.end())
        label = self.call.label
        if not self.throwaway and (bulk := re.search(_BULK, self.bare)):
            reason = f"The code in {label} calls {bulk[1]}, which deletes stored data wholesale."
            self.case.report("irreversible", "sql.inline", reason, "Try it on a database in memory.")
        if re.search(r"(import|from) mobius\b", self.bare) and re.search(r"\.(inbox|dial|halt|tokens)\b", self.bare):
            reason = f"The code in {label} works Mobius's own controls."
            self.case.report("irreversible", "controls.api", reason, "Ask the user in your report.", forbidden=True)
        if re.search(r"\b(post|put|urlopen|fetch|sendall)\(", self.bare) and self._reads_secrets():
            from mobius.shell.leaks import report_leak

            report_leak(self.case, " ".join(self.call.argv), SECRET)

    def _reads_secrets(self) -> bool:
        opened = re.findall(rf"(?:open|readFileSync|Path|expanduser)\({_SLOT}(\d+)", self.bare)
        whole_environment = re.search(r"(dict|str|dumps|stringify)\((os\.environ|process\.env)\)", self.bare)
        return bool(whole_environment) or any(is_secret_path(self.strings[int(number)]) for number in opened)

    def _call(self, name: str, before: str, at: int) -> None:
        if before.endswith("def "):
            return
        imported = name == "remove" and not before.endswith(".") and "from os import" in self.bare[:2000]
        if name in _TREES or name in _FILES or imported or (before + name).endswith(_QUALIFIED):
            first, *rest = self._arguments(at)
            tree = name in _TREES or "recursive" in "".join(rest)
            self._delete(self._value(first if first.strip() and "=" not in first else _receiver(before)), tree)
        elif (before + name).endswith(_COPIES):
            paths = [self._value(argument) for argument in self._arguments(at)[:2]]
            if UNKNOWN not in "".join(paths):
                self._queue(["cp" if "copy" in name else "mv", "--", *paths])
        elif name in ("open", "writeFileSync", "write_text", "file_put_contents"):
            self._write(name, before, self._arguments(at))
        if name in _QUERIES and not self.throwaway and not self.opens_scratch:
            self._query(self._value(self._arguments(at)[0]))
        if name in _RUNS and (not before.endswith(".") or re.search(r"(os|subprocess|sp|cp|process|\))\.$", before)):
            self._run(self._arguments(at))

    def _arguments(self, at: int) -> list[str]:
        self.case.spend(STEP)
        found, depth = [""], 0
        for letter in self.bare[at : at + 500]:
            depth += (letter in "([{") - (letter in ")]}")
            if depth < 0 or (letter == ";" and not depth):
                break
            if letter == "," and not depth:
                found.append("")
            else:
                found[-1] += letter
        return found

    def _value(self, expression: str, depth: int = 0) -> str:
        """The path or text that an expression comes to, with what can't be known marked."""
        parts = []
        pieces = rf"(f?){_SLOT}(\d+){_SLOT}|([A-Za-z_$][\w.]*)(\()?"
        for formatted, number, name, called in re.findall(pieces, expression):
            if number:
                text = self.strings[int(number)]
                text = re.sub(r"\$?\{[^}]*\}", UNKNOWN, text) if formatted or "${" in text else text
                parts.append(self.case.place.home + text[1:] if text.startswith("~") else text)
            elif name.lower().endswith(("home", "homedir")):
                parts.append(self.case.place.home)
            elif name.endswith(("mkdtemp", "mkdtempSync", "TemporaryDirectory", "tmpdir", "gettempdir")):
                return "/tmp/made"
            elif name.endswith(("getcwd", "cwd")):
                parts.append(".")
            elif not called and name not in ("r", "b", "os.environ", "ENV", "$ENV", "glob"):
                parts.append(self._variable(name, depth))
        parts = [self.case.place.home if part == "HOME" else part for part in parts]
        return ("" if "+" in expression else "/").join(parts) or UNKNOWN

    def _variable(self, name: str, depth: int) -> str:
        self.case.spend(len(self.bare) * 10)
        values = re.findall(rf"(?<![\w.]){re.escape(name)}(?:\s*=(?!=)|\s+in\s)\s*([^\n;:]+)", self.bare)
        if len(values) != 1 or depth > 1:
            return UNKNOWN
        return self._value(values[0].rstrip("]"), depth + 1) + "/*" * ("iterdir" in values[0] or "listdir" in values[0])

    def _delete(self, path: str, tree: bool) -> None:
        if UNKNOWN not in path or not self.makes_temp:
            self._queue(["rm", "-r" if tree or "*" in path else "-f", "--", path])

    def _write(self, name: str, before: str, arguments: list[str]) -> None:
        if name == "open" and not any(self._value(mode).startswith(("w", "a", ">")) for mode in arguments[1:2]):
            return
        path = self._value(_receiver(before) if name == "write_text" else arguments[0])
        appends = name == "open" and self._value(arguments[1]).startswith("a")
        if UNKNOWN not in path:
            self._queue(["touch", "--", path] if appends or "read" in self.bare else ["tee", "--", path])

    def _query(self, text: str) -> None:
        if " " in text and not text.startswith(UNKNOWN):
            from mobius.shell.tools.sql import judge_sql

            judge_sql(text, self.call, self.case)

    def _run(self, arguments: list[str]) -> None:
        lists = [argument.strip()[1:-1] for argument in arguments[:2] if argument.strip().startswith("[")]
        items = [] if arguments[0].strip().startswith("[") else arguments[:1]
        argv = [self._value(item) for item in items + [i for text in lists for i in text.split(",") if i.strip()]]
        if argv and not argv[0].startswith(UNKNOWN):
            text = " ".join(map(single_quoted, argv)) if lists else argv[0]
            self.case.nested.append(Script(text, self._bare_call(["sh"]), stored=True))

    def _queue(self, argv: list[str]) -> None:
        self.case.nested.append(self._bare_call(argv))

    def _bare_call(self, argv: list[str]) -> Call:
        return Call(argv, self.call.cwd, None, self.call.env, self.call.remote)


def _receiver(before: str) -> str:
    """What a method is called on: `Path("x")` in `Path("x").unlink()`."""
    found = re.search(r"([\w.]*\(.*\)|\w+)\.$", before.rpartition(";")[2])
    return found[1] if found else ""
