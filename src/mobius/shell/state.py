"""What a shell remembers from one statement to the next, and the built-in commands that change it."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from mobius.shell.call import Call, Options
from mobius.shell.case import Case
from mobius.shell.marks import SPLIT, UNKNOWN, is_vague, taints

if TYPE_CHECKING:
    from tree_sitter import Node


class State:
    def __init__(self, variables: dict[str, str], *, remote: bool = False) -> None:
        self.variables = variables
        self.remote = remote
        self.functions: dict[str, Node] = {}
        self.stranded: str | None = None
        """Where the shell still is, if a `cd` to a missing folder has failed and the script carries on."""
        self._left: str | None = None
        self._stops_on_error = False
        self._folders: list[str] = []

    @property
    def cwd(self) -> str:
        return self.variables.get("PWD", UNKNOWN)

    def copy(self) -> "State":
        child = State(dict(self.variables), remote=self.remote)
        child.functions, child.stranded = dict(self.functions), self.stranded
        child._stops_on_error = self._stops_on_error
        return child

    def doubt(self, before: dict[str, str]) -> None:
        """What a branch changed may still have its old value."""
        for name, old in before.items():
            if name not in ("PWD", "OLDPWD") and self.variables.get(name, old) != old:
                self.variables[name] = UNKNOWN + taints(old + self.variables[name])

    def end_statement(self, *, handles_failure: bool) -> None:
        if self._left and not self._stops_on_error and not handles_failure:
            self.stranded = self._left
        self._left = None

    def builtin(self, call: Call, case: Case) -> None:
        if call.program in ("cd", "pushd", "popd"):
            self._change_folder(call, case)
        elif call.program in ("read", "mapfile", "readarray"):
            line = (call.stdin or UNKNOWN).strip()
            names = Options(call.args, "-d -p -n -u").operands
            self.variables.update(dict.fromkeys(names, line if len(names) == 1 else UNKNOWN + taints(line)))
        elif call.program == "set":
            self._stops_on_error |= Options(call.args).has("-e")
            self.variables.update(positional(call.args[1:]) if call.args[:1] == ["--"] else {})
        elif call.program == "shift":
            self.variables.update({name: UNKNOWN for name in self.variables if name.isdigit() and name != "0"})

    def _change_folder(self, call: Call, case: Case) -> None:
        target = next(iter(Options(call.args).operands), self.variables.get("HOME", UNKNOWN))
        if call.program == "popd":
            target = self._folders.pop() if self._folders else self.cwd
        elif call.program == "pushd":
            self._folders.append(self.cwd)
        target = self.variables.get("OLDPWD", UNKNOWN) if target == "-" else target or "."
        folder = case.absolute(target + "/", self.cwd)
        exists = self.remote or is_vague(folder) or folder in case.made or os.path.isdir(folder)
        self._left = None if exists else self._left or self.stranded or self.cwd
        self.stranded = None
        self.variables.update(OLDPWD=self.cwd, PWD=folder)


def positional(args: Sequence[str]) -> dict[str, str]:
    joined = SPLIT.join(args)
    return {"@": joined, "*": joined, **{str(number): arg for number, arg in enumerate(args, 1)}}
