"""Programs that list files, and programs that run a command on each item of a list."""

import os
import re
from fnmatch import fnmatchcase
from functools import cache
from itertools import pairwise

from mobius.shell.call import Call, Options
from mobius.shell.case import Case, Script
from mobius.shell.marks import SECRET, UNKNOWN, is_vague
from mobius.shell.names import CACHES, is_cache, is_secret_path, words

_RUNS = ("-exec", "-execdir", "-ok", "-okdir")
_NAME_TESTS = words("-name -iname -path -ipath -wholename")
_VAGUE_TESTS = words("""-mtime -mmin -atime -amin -ctime -cmin -size -user -group -perm -newer -newermt -regex -iregex
    -links -inum -uid -gid -lname -samefile -xtype -fstype""")
"""Tests with one value that the gate doesn't evaluate. They may be true of any file."""


def find(call: Call, case: Case) -> str:
    args = [arg for arg in call.args if arg not in ("-L", "-H", "-P")]
    count = next((at for at, arg in enumerate(args) if arg.startswith("-") or arg in ("(", "!")), len(args))
    roots, tests, commands = args[:count] or ["."], [], []
    rest = iter(args[count:])
    for arg in rest:
        if arg in _RUNS:
            commands.append(list(iter(lambda: {"+": ";"}.get(word := next(rest, ";"), word), ";")))
        elif arg == "-delete":
            commands.append(["rm", "-r", "{}"])
        tests.append("-print" if arg in (*_RUNS, "-delete", "-print0") else arg)
    listing = case.listing(cache(lambda: [path for root in roots for path in _search(call, case, root, tests)]))
    secret = SECRET * any(is_secret_path(word) for word in [*roots, *tests])
    case.nested += [call.running([word.replace("{}", listing) for word in argv]) for argv in commands if argv]
    return (secret if commands else listing) + "\n"


def _search(call: Call, case: Case, root: str, tests: list[str]) -> list[str]:
    if "-empty" in _before_acting(tests) and not {"!", "-not", "-o", "-or"}.intersection(tests):
        return []
    names = [value for test, value in pairwise(tests) if test in ("-name", "-iname")]
    by_name = _only_by_name(tests)
    # Clearing caches is common, and needs no walk through a large tree.
    walks = not call.remote and not (by_name and all(map(is_cache, names)))
    found = []
    for start in case.paths(root, call.cwd):
        if walks and not is_vague(start) and case.zones.of(start) == "project":
            found += _walk(case, start, root if "*" not in root else start, tests)
        elif by_name:
            found += [os.path.join(start, name.replace("*", "_")) for name in names]
        else:
            found.append(os.path.join(start, "_") if _VAGUE_TESTS.intersection(tests) else start)
    return found


def _before_acting(tests: list[str]) -> list[str]:
    """A test after `-delete` comes too late to spare anything."""
    return tests[: tests.index("-print")] if "-print" in tests else tests


def _only_by_name(tests: list[str]) -> bool:
    """Whether nothing is chosen unless one of the `-name` tests fits it."""
    branches = " ".join(test if test[:1] == "-" else "_" for test in tests).replace(" -or ", " -o ").split(" -o ")
    named = all({"-name", "-iname"}.intersection(_before_acting(branch.split())) for branch in branches)
    return named and not {"!", "-not"}.intersection(tests) and not ("-prune" in tests and len(branches) > 1)


def _walk(case: Case, start: str, spelling: str, tests: list[str]) -> list[str]:
    limits = {test: int(value) for test, value in pairwise(tests) if value.isdecimal()}
    found, waiting = [], [(start, spelling, 0)]
    while waiting:
        path, spelt, depth = waiting.pop()
        is_folder = os.path.isdir(path) and not os.path.islink(path)
        case.spend(len(tests) * 50)
        trial = _Expression(tests, spelt, is_folder)
        chosen = depth >= limits.get("-mindepth", 0) and trial.selects()
        found += [path] * chosen
        enters = is_folder and not trial.pruned and depth < limits.get("-maxdepth", 1000)
        if enters and not chosen and os.path.basename(path) not in CACHES:
            waiting += [(f"{path}/{name}", os.path.join(spelt, name), depth + 1) for name in case.entries(path)]
    return found


class _Expression:
    """Evaluates find's tests for one path, in three values: 0 is false, 1 true, and 0.5 can't be known."""

    def __init__(self, tests: list[str], path: str, is_folder: bool) -> None:
        self.rest = tests[::-1]
        self.acts = "-print" in tests
        self.path = path
        self.is_folder = is_folder
        self.acted = self.pruned = False

    def selects(self) -> bool:
        value = self._either(1)
        return self.acted if self.acts else value > 0

    def _either(self, reached: float) -> float:
        value = self._all(reached)
        while self.rest and self.rest.pop() != ")":
            value = max(value, self._all(min(reached, 1 - value)))
        return value

    def _all(self, reached: float) -> float:
        value = 1.0
        while self.rest and self.rest[-1] not in ("-o", "-or", ")"):
            value = min(value, self._test(min(reached, value)))
        return value

    def _test(self, reached: float) -> float:
        test = self.rest.pop() if self.rest else ""
        if test in ("!", "-not"):
            return 1 - self._test(reached)
        if test == "(":
            return self._either(reached)
        self.acted |= test == "-print" and reached > 0
        self.pruned |= test == "-prune" and reached == 1
        if test not in _NAME_TESTS | _VAGUE_TESTS | {"-type"} or not self.rest:
            return 0.5 if test in ("-empty", "-executable", "-readable", "-writable") else 1
        value = self.rest.pop()
        if test == "-type":
            return ("d" if self.is_folder else "f") in value
        if test in _VAGUE_TESTS or is_vague(value):
            return 0.5
        subject = os.path.basename(self.path) if test.endswith("name") and test != "-wholename" else self.path
        return fnmatchcase(subject.lower(), value.lower()) if test[1] == "i" else fnmatchcase(subject, value)


def fd(call: Call, case: Case) -> str:
    at = next((at for at, arg in enumerate(call.args) if arg in ("-x", "-X", "--exec", "--exec-batch")), len(call.args))
    options = Options(call.args[:at], "-e --extension -t --type -d --max-depth -E --exclude")
    pattern, *roots = options.operands or [""]
    glob = pattern if options.has("-g --glob") else "*" + re.sub(r"\.[*+]?|[\\^$]", "*", pattern) + "*"
    endings = [f"*.{ending}" for ending in options.values("-e --extension")]
    tests = [word for name in endings or [glob] for word in ("-o", "-name", name)][1:]
    argv = call.args[at + 1 :]
    action = ["-exec", *argv, *["{}"] * ("{}" not in argv), ";"] if argv else []
    return find(call.running(["find", *(roots or ["."]), "-mindepth", "1", "(", *tests, ")", *action]), case)


def xargs(call: Call, case: Case) -> None:
    valued = "-I -n -P -L -d -s -E -a -j --jobs --max-args --max-procs --delimiter --arg-file"
    options = Options(call.args, valued, stop_after=0)
    argv, text = options.operands, UNKNOWN if call.stdin is None else call.stdin
    if ":::" in argv:
        argv, text = argv[: argv.index(":::")], "\n".join(argv[argv.index(":::") + 1 :])
    if not argv or options.has("--dry-run"):
        return
    slot = next(iter(options.values("-I --replace")), "") or "{}"
    if any(slot in word for word in argv):
        commands = [[word.replace(slot, line) for word in argv] for line in text.splitlines() if line]
    else:
        commands = [argv + text.split()]
    for command in commands:
        inner = Call(command, call.cwd, None, call.env, call.remote)
        case.nested.append(Script(" ".join(command), inner) if call.program == "parallel" else inner)
