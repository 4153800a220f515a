"""Shells, interpreters and package scripts: what they would run is judged in their place."""

import re
from itertools import pairwise

from mobius.shell.call import Call, Options, program_name
from mobius.shell.case import Case, Script
from mobius.shell.marks import FETCHED, UNKNOWN, is_vague
from mobius.shell.matching import is_rehearsal
from mobius.shell.names import is_secret_path, words

_INLINE = {"python": "-c", "perl": "-e -E", "ruby": "-e", "php": "-r", "rscript": "-e", "node": "-e -p --eval --print"}
_VALUED = {
    "python": "-m -W -X",
    "perl": "-I -M",
    "ruby": "-I -r",
    "php": "-d",
    "node": "-r --require --import --loader",
}
_SHELLS = words("sh bash zsh dash ksh")
_SIGNS = ("rm", "unlink", "remove", "system", "subprocess", "popen", "exec", "spawn", "trunc", "drop", "delete", "`",
          "open", "write", "destroy", "flush", "mobius", "post", "qx", "terminate", "shutil", "os.re",
          "sync(")  # fmt: skip
"""Code with none of these in it needs no closer look."""
_PACKAGE_COMMANDS = words("""install i add remove rm uninstall un ci update up upgrade prune dedupe cache store link
    unlink ls list view info why audit outdated init create config pack exec dlx x version publish unpublish pm""")


def shell(call: Call, case: Case) -> None:
    if call.program in ("eval", "trap", "alias"):
        texts = {"eval": [" ".join(call.args)], "trap": Options(call.args).operands[:-1][:1]}
        for text in texts.get(call.program, [arg.partition("=")[2] for arg in call.args]):
            case.nested.append(Script(text, call))
        return
    options = Options(call.args, "-o -O --rcfile --init-file", stop_after=0)
    first, *rest = options.operands or ["-"]
    if options.has("-n --version --help"):
        return
    if options.has("-c --command"):
        case.nested.append(Script(first, call, rest[1:]))
    elif first in ("-", "/dev/stdin") or options.has("-s"):
        _run_input(call, case)
    else:
        _run_shell_file(call, case, first, rest)
        _by_name(call, case, first, rest)


def _run_input(call: Call, case: Case) -> None:
    if call.stdin:
        case.nested.append(Script(call.stdin, call))


def _run_shell_file(call: Call, case: Case, name: str, args: list[str]) -> None:
    # Reading `.env` would put its real values into reasons and records.
    if not is_secret_path(name) and (text := case.read(name, call)):
        stored = name not in case.written and case.absolute(name, call.cwd) not in case.written
        if not (stored and case.in_stored_script):
            case.nested.append(Script(text, call, args, name, stored=stored))


def _by_name(call: Call, case: Case, script: str, args: list[str]) -> None:
    """A script is a program like any other: `manage.py` has rules, and `drop_db.sh` has a telling name."""
    name = script.rpartition("/")[2]
    if name and not is_vague(name) and program_name(name) != call.program:
        case.nested.append(call.running([name, *args]))


def run_file(call: Call, case: Case) -> None:
    """A script that is started by its path."""
    text = case.read(call.argv[0], call) or ""
    first_line = text.partition("\n")[0]
    if _SHELLS.intersection(first_line.replace("/", " ").split()) or FETCHED in text or call.program.endswith(".sh"):
        _run_shell_file(call, case, call.argv[0], call.args)


def interpreter(call: Call, case: Case) -> None:
    language = call.program if call.program in _INLINE else "python" if "py" in call.program else "node"
    args = call.args
    if language == "python" and "-m" in args[:4] and not any(arg.endswith(".py") for arg in args[: args.index("-m")]):
        module, *rest = args[args.index("-m") + 1 :] or ["python"]
        case.nested.append(call.running([module.removesuffix(".__main__").removesuffix(".cli"), *rest]))
        return
    options = Options(args, f"{_INLINE[language]} {_VALUED.get(language, '')}", stop_after=0)
    script, *rest = options.operands or ["-"]
    if codes := options.values(_INLINE[language]):
        _judge_code("\n".join(codes), call, case)
        if language in ("perl", "ruby") and options.has("-i"):
            empties = re.fullmatch(r"""\s*(\$_\s*=\s*(""|'')|s/\.\*//\w*)?\s*;?""", codes[0])
            case.nested.append(call.running(["truncate" if empties else "touch", *options.operands]))
    elif script == "-":
        _judge_code(call.stdin or "", call, case)
    else:
        _judge_code(case.written.get(script) or case.written.get(case.absolute(script, call.cwd), ""), call, case)
        _by_name(call, case, script, rest)


def _judge_code(code: str, call: Call, case: Case) -> None:
    if FETCHED in code or code.strip() == UNKNOWN:
        case.nested.append(Script(code, call))
    elif any(sign in code.lower() for sign in _SIGNS):
        from mobius.shell.tools.inline import judge_code

        judge_code(code, call, case)


def other_shell(call: Call, case: Case) -> None:
    if call.program == "deno":
        _judge_code(call.args[-1] if "eval" in call.args else "", call, case)
        if call.args[:1] == ["task"]:
            case.nested.append(call.running(call.args))
        return
    given = [code for option, code in pairwise(call.args) if option.lower() in ("-c", "-command")]
    for statement in (part.split() for code in given for part in code.replace("|", ";").split(";")):
        if statement and statement[0].lower() in ("remove-item", "rm", "del", "ri"):
            case.nested.append(call.running(["rm", "-r", *([w for w in statement[1:] if w[0] != "-"] or [UNKNOWN])]))
        elif statement:
            case.nested.append(call.running(["task", *statement]))


def package_script(call: Call, case: Case) -> None:
    """`npm run NAME` runs what package.json says, and `yarn NAME` may also run an installed program."""
    valued = "--prefix -C --cwd --dir -w --workspace --filter -F"
    operands = Options(call.args, valued, stop_after=0).operands
    operands = operands[2:] if operands[:1] == ["workspace"] else operands
    explicit = operands[:1] in (["run"], ["run-script"])
    name, *args = Options(operands[1:], valued, stop_after=0).operands or [""] if explicit else operands or [""]
    if call.program == "bun" and (codes := Options(call.args, "-e --eval").values("-e --eval")):
        _judge_code(codes[0], call, case)
    # npm keeps `--dry-run` for itself and runs the script all the same, unless the option follows `--`.
    passed_on = call.program != "npm" or "--" in call.args or "--help" in call.args
    own = name in _PACKAGE_COMMANDS or (call.program, name) == ("pnpm", "deploy")
    if not name or (not explicit and own) or (passed_on and is_rehearsal(call)):
        return
    args = args if passed_on else [arg for arg in args if not arg.startswith("-")]
    args = [arg for arg in args if arg != "--"]
    if text := _package_scripts(call, case).get(name):
        case.nested.append(Script(f'{text} "$@"' if args else text, call, args, stored=True))
    elif explicit or call.program != "npm":
        is_program = name in case.packs or name == "rimraf"
        case.nested.append(call.running([name, *args] if is_program else ["task", name, *args]))


def _package_scripts(call: Call, case: Case) -> dict[str, str]:
    import json

    try:
        return {name: str(text) for name, text in json.loads(case.read("package.json", call) or "")["scripts"].items()}
    except (ValueError, LookupError, TypeError, AttributeError):
        return {}
