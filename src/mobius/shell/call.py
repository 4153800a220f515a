"""One simple command, and a reader for its options."""

from mobius.shell.marks import UNKNOWN, quoted

_PASS_VARIABLES_ON = ("bundle", "ruby", "npx", "bunx", "npm", "pnpm", "yarn", "timeout", "time", "nice")


class Call:
    """`cwd` holds an unknown mark when it can't be known. A `remote` call runs on another machine or in a container."""

    __slots__ = ("args", "argv", "cwd", "env", "prefix", "program", "remote", "stdin")

    def __init__(self, argv: list[str], cwd: str, stdin: str | None, env: dict[str, str], remote: bool) -> None:
        self.argv = argv
        self.args = argv[1:]
        self.program = program_name(argv[0])
        self.cwd = cwd
        self.stdin = stdin
        self.env = env
        self.remote = remote
        self.prefix: dict[str, str] = {}
        """The variables that are sure to reach it. `env` also holds those that were never exported."""

    def running(self, argv: list[str], *, cwd: str | None = None, remote: bool = False) -> "Call":
        """The command that this one starts."""
        inner = Call(argv, UNKNOWN if remote else cwd or self.cwd, self.stdin, self.env, self.remote or remote)
        if self.program in _PASS_VARIABLES_ON:
            inner.prefix = self.prefix
        return inner

    @property
    def label(self) -> str:
        return quoted(" ".join(self.argv))


def program_name(word: str) -> str:
    """`/usr/bin/python3.12` is python, and `prisma@5` is prisma."""
    name = word.rpartition("/")[2].lower().partition("@")[0].partition("==")[0].removesuffix(".exe")
    bare = name.rstrip("0123456789.")
    return bare if bare in ("python", "pypy", "pip", "perl", "ruby", "php") else name


class Options:
    """Arguments as getopt reads them. `valued` names, with spaces between, the options that take a value."""

    def __init__(self, args: list[str], valued: str = "", *, stop_after: int | None = None) -> None:
        """With `stop_after`, options end at the operand after that many, as they do for a wrapper."""
        self._valued = valued.split()
        self.given: list[tuple[str, str]] = []
        self.operands: list[str] = []
        self.after_dashes: list[str] | None = None
        rest = args[::-1]
        while rest:
            word = rest.pop()
            if word == "--":
                self.after_dashes = rest[::-1]
                break
            if word.startswith("-") and word != "-":
                self._read(word, rest)
                continue
            self.operands.append(word)
            if stop_after is not None and len(self.operands) > stop_after:
                break
        self.operands += rest[::-1]

    def _read(self, word: str, rest: list[str]) -> None:
        name, equals, value = word.partition("=")
        if word.startswith("--") or name in self._valued:
            self.given.append((name, rest.pop() if not equals and name in self._valued and rest else value))
            return
        for index, letter in enumerate(word[1:], 2):
            if "-" + letter in self._valued:
                self.given.append(("-" + letter, word[index:] or (rest.pop() if rest else "")))
                return
            self.given.append(("-" + letter, ""))

    def values(self, names: str) -> list[str]:
        wanted = names.split()
        return [value for name, value in self.given if name in wanted]

    def has(self, names: str) -> bool:
        return bool(self.values(names))
