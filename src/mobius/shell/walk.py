"""Follows a script statement by statement, keeping track of its variables, its folder and what flows down its pipes."""

import re

from tree_sitter import Node

from mobius.shell.call import Call
from mobius.shell.case import Case, Script
from mobius.shell.dispatch import judge_call
from mobius.shell.limits import MAX_COMMANDS, MAX_DEPTH, MAX_WORDS, MAX_WRAPPERS, STEP, Unreadable
from mobius.shell.marks import FETCHED, SPLIT, UNKNOWN, quoted, taints
from mobius.shell.redirects import Redirects
from mobius.shell.state import State, positional
from mobius.shell.syntax import parse, text_of
from mobius.shell.words import Words

_SEQUENCES = ("program", "compound_statement", "do_group", "negated_command", "variable_assignments")
_BRANCHES = ("if_statement", "elif_clause", "else_clause", "case_statement", "case_item", "c_style_for_statement")
_STRAY_KEYWORDS = ("{", "}", "do", "done", "then", "else", "elif", "fi", "esac", "coproc", "for", "while", "if")


class Shell:
    def __init__(self, case: Case, state: State, *, level: int = 0, depth: int = 0) -> None:
        self.case = case
        self.state = state
        self.words = Words(state.variables, self._substitute)
        self.level = level
        """How many wrappers deep this is, where `depth` counts levels of syntax."""
        self.depth = depth

    def run_text(self, text: str, stdin: str | None = None) -> str:
        self.case.spend(len(text) * 10)
        depth = self.depth
        try:
            return self.run(parse(text), stdin)
        except Unreadable as why:
            # What follows may be worse than unreadable, so the walk goes on.
            self.depth = depth
            self.case.unreadable(str(why))
            return UNKNOWN

    def run(self, node: Node, stdin: str | None, redirects: tuple[Node, ...] = ()) -> str:
        """Judge a statement, and answer with what it would print."""
        self.depth += 1
        if self.depth > MAX_DEPTH:
            raise Unreadable(f"it nests more than {MAX_DEPTH} levels deep")
        redirects = (*node.children_by_field_name("redirect"), *redirects)
        body = node.child_by_field_name("body")
        if node.type == "redirected_statement" and body:
            output = self.run(body, stdin, redirects)
        elif node.type == "list":
            output = self._list(node, stdin, redirects)
        elif node.type == "pipeline":
            output = self._pipeline(node, stdin, redirects)
        else:
            streams = Redirects(
                redirects, self.words, self.case, Call([":"], self.state.cwd, stdin, {}, self.state.remote)
            )
            output = streams.write(self._statement(node, streams.stdin, streams.arguments))
        self.depth -= 1
        self.case.spend(STEP + len(output) + len(self.state.variables) * 10)
        return output

    def _statement(self, node: Node, stdin: str | None, more: list[str]) -> str:
        kind = node.type
        if kind == "command":
            return self._command(node, stdin, more)
        if kind in _SEQUENCES:
            return self._sequence(node, stdin)
        if kind == "subshell":
            return self._fork()._sequence(node, stdin)
        if kind in _BRANCHES:
            return self._branch(node, stdin)
        if kind in ("for_statement", "while_statement"):
            return self._loop(node, stdin)
        if kind == "command_substitution":
            return self._substitute(node)
        self._declare(node)
        return ""

    def _declare(self, node: Node) -> None:
        body = node.child_by_field_name("body")
        if node.type == "function_definition" and body:
            name = text_of(node.child_by_field_name("name"))
            if text_of(body).replace(" ", "").count(f"{name}|{name}&"):
                self.case.report("irreversible", "system.fork-bomb", "This is a fork bomb.", forbidden=True)
            else:
                self.state.functions[name] = body
        elif node.type == "variable_assignment":
            self._assign(node, self.state.variables)
        elif node.type == "declaration_command":
            for child in node.named_children:
                self._statement(child, None, [])
        elif node.type == "unset_command":
            self.words.visit(node)
            self.state.variables.update({text_of(child): "" for child in node.named_children})
        else:
            self.words.visit(node)

    def _assign(self, node: Node, into: dict[str, str]) -> None:
        name, value = text_of(node.child_by_field_name("name")), self.words.value(node.child_by_field_name("value"))
        if "[" in name or node.children[1].type == "+=":
            name = name.partition("[")[0]
            value = self.words.variable(name) + (SPLIT if text_of(node).endswith(")") else "") + value
        into[name] = value

    def _sequence(self, node: Node, stdin: str | None) -> str:
        output = []
        for child in node.named_children:
            before = dict(self.state.variables) if child.type == "list" else {}
            self.case.missing += (guarded := [self.case.absolute(name, self.state.cwd) for name in _if_missing(child)])
            output.append(self.run(child, stdin))
            del self.case.missing[len(self.case.missing) - len(guarded) :]
            first = child
            while first.type == "list":
                first = first.children[0]
            # `test && HOME=/tmp/x` may leave HOME as it was.
            self.state.doubt({name: old for name, old in before.items() if f"{name}=" not in text_of(first)})
            self.case.end_statement()
            self.state.end_statement(handles_failure="||" in text_of(child))
        return "".join(output)

    def _list(self, node: Node, stdin: str | None, redirects: tuple[Node, ...]) -> str:
        # A chain of && leans left, and may be longer than the stack is deep.
        steps = []
        while node.type == "list":
            node, *rest = node.named_children
            steps += rest[::-1]
        if self.case.in_stored_script and node.type == "test_command":
            return ""
        output = [self.run(step, stdin) for step in [node, *steps[:0:-1]]]
        return "".join(output) + self.run(steps[0], stdin, redirects)

    def _pipeline(self, node: Node, stdin: str | None, redirects: tuple[Node, ...]) -> str:
        *stages, last = node.named_children
        for stage in stages:
            stdin = self._fork().run(stage, stdin)
        return (self._fork() if last.type == "command" else self).run(last, stdin, redirects)

    def _branch(self, node: Node, stdin: str | None) -> str:
        before = dict(self.state.variables)
        output = "".join(self._sequence(part, stdin) for part in self._taken(node))
        self.state.doubt(before)
        return output

    def _taken(self, node: Node) -> list[Node]:
        """Every branch counts, except in a stored script, whose other commands the line may never ask for."""
        if not self.case.in_stored_script:
            return [node]
        subject = self.words.value(node.child_by_field_name("value")) if node.type == "case_statement" else UNKNOWN
        items = [child for child in node.named_children if child.type == "case_item"]
        return [item for item in items if subject in map(self.words.value, item.children_by_field_name("value"))]

    def _loop(self, node: Node, stdin: str | None) -> str:
        body = node.child_by_field_name("body") or node.named_children[-1]
        if node.type == "while_statement":
            lines = [line for line in (stdin or "").splitlines() if line] if "read" in text_of(node) else []
            return "".join(self._sequence(node, line) for line in lines or [stdin or UNKNOWN])
        values = [field for value in node.children_by_field_name("value") for field in self.words.fields(value)]
        output = []
        for value in values or self.words.variable("@").split(SPLIT):
            self.state.variables[text_of(node.child_by_field_name("variable"))] = value
            output.append(self.run(body, stdin))
        return "".join(output)

    def _fork(self) -> "Shell":
        return Shell(self.case, self.state.copy(), level=self.level, depth=self.depth)

    def _substitute(self, node: Node) -> str:
        output = self._fork()._sequence(node, None)
        for redirect in node.children_by_field_name("redirect"):
            output += (
                Redirects((redirect,), self.words, self.case, Call([":"], self.state.cwd, "", {}, False)).stdin or ""
            )
        if node.type == "command_substitution":
            return output.rstrip("\n")
        name = f"/dev/fd/{len(self.case.written) + 63}"
        self.case.written[name] = output
        return name

    def _command(self, node: Node, stdin: str | None, more: list[str]) -> str:
        argv: list[str] = []
        prefix: dict[str, str] = {}
        for child in node.named_children:
            if child.type == "variable_assignment":
                # A prefix reaches the program, but not the words of its own command line.
                self._assign(child, prefix)
            elif child.type == "subshell":
                self.run(child, stdin)
            elif not child.type.endswith("_redirect"):
                argv += self.words.fields(child.children[0] if child.type == "command_name" else child)
        argv += more
        if len(argv) > MAX_WORDS:
            raise Unreadable(f"one command in it has more than {MAX_WORDS:,} arguments")
        if not argv:
            return ""
        if argv[0] in _STRAY_KEYWORDS:
            raise Unreadable(f"{quoted(argv[0])} stands where a command should")
        env = self.state.variables | prefix
        if self.state.stranded and argv[0] not in self.state.functions and argv[0] not in ("cd", "pushd", "popd"):
            self._call(Call(argv, self.state.stranded, stdin, env, self.state.remote))
        call = Call(argv, self.state.cwd, stdin, env, self.state.remote)
        call.prefix = prefix
        return self._call(call)

    def _call(self, call: Call) -> str:
        self.case.spend(sum(map(len, call.argv)) * 5 + len(call.stdin or "") * 5)
        self.case.commands.append(tuple(call.argv))
        if len(self.case.commands) > MAX_COMMANDS:
            raise Unreadable(f"it runs more than {MAX_COMMANDS:,} commands")
        if self.level > MAX_WRAPPERS:
            raise Unreadable(f"it wraps commands more than {MAX_WRAPPERS} deep")
        self.level += 1
        try:
            if body := self.state.functions.get(call.argv[0]):
                self.state.variables.update(positional(call.args))
                return self.run(body, call.stdin)
            self.state.builtin(call, self.case)
            output = judge_call(call, self.case)
            nested, self.case.nested = self.case.nested, []
            inner = [self._call(item) if isinstance(item, Call) else self._script(item) for item in nested]
            return "".join(inner) + taints(output) if nested else output
        finally:
            self.level -= 1

    def _script(self, script: Script) -> str:
        call, case = script.call, self.case
        if FETCHED in script.text:
            advice = "Download it to a file, and have the user read it before it runs."
            case.report("high", "system.downloaded-code", f"{call.label} runs code from the network unread.", advice)
            return UNKNOWN
        shell = self
        if call.program not in ("eval", "source", "."):
            inherited = {"HOME": "/root"} if call.remote and not self.state.remote else call.env
            variables = {**inherited, "PWD": call.cwd, "0": script.name, **positional(script.args)}
            shell = Shell(case, State(variables, remote=call.remote), level=self.level, depth=self.depth)
        outer = case.in_stored_script, case.in_throwaway
        case.in_stored_script |= script.stored
        case.in_throwaway = script.throwaway or (case.in_throwaway and case.commands[-1][0] != "ssh")
        output = shell.run_text(script.text, None if script.text == call.stdin else call.stdin)
        case.in_stored_script, case.in_throwaway = outer
        return output


def _if_missing(node: Node) -> list[str]:
    """After `test -f X || …` or `if [ ! -f X ]`, X is written only if it is missing, so nothing in it is lost."""
    text = text_of(node) if node.type in ("list", "if_statement") else ""
    if len(text) > 300 or "else" in text or not ("-f " in text or "-e " in text):
        return []
    found = re.match(r"(?:test|\[+) -[fe] ([\w./-]+)[ \]]*\|\|[^&|]*$", text)
    found = found or re.match(r"(?:if )?(?:test|\[+) ! -[fe] ([\w./-]+)[ \]]*(?:&&|;)[^|]*$", text)
    return [found[1]] if found else []
