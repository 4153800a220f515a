"""Finds the command inside one that only starts it: sudo, npx, docker exec, ssh and the like."""

from mobius.shell.call import Call, Options
from mobius.shell.case import Case, Script
from mobius.shell.matching import word_ends
from mobius.shell.normalise import single_quoted
from mobius.shell.packs import Wrapper


def unwrap(wrapper: Wrapper, call: Call, case: Case) -> bool:
    """Queue the inner command, and say whether there was one."""
    ends = [end for after in wrapper.after or [""] for end in word_ends(after.split(), call.args)]
    if not ends:
        return False
    args = call.args[min(ends) :]
    options = Options(args, f"{wrapper.valued} {wrapper.script} {wrapper.chdir}", stop_after=wrapper.skip)
    if options.has("--help") or (call.program == "command" and options.has("-v -V")):
        return True
    argv = _inner_words(wrapper, options, args)
    env = dict(call.env)
    while argv and "=" in argv[0] and argv[0].partition("=")[0].isidentifier() and not wrapper.shell:
        name, _, env[name] = argv.pop(0).partition("=")
    cwd = next((case.absolute(folder + "/", call.cwd) for folder in options.values(wrapper.chdir)), None)
    inner = call.running(argv or ["sh"], cwd=cwd, remote=wrapper.remote)
    inner.env = env
    scripts = Options(args, wrapper.script).values(wrapper.script) if not argv or argv[0][:1] == "-" else []
    if scripts := options.values(wrapper.script) or scripts:
        case.nested += [Script(" ".join([text, *argv]), inner.running(["sh"])) for text in scripts]
    elif argv and wrapper.mounts and not options.has(wrapper.mounts):
        case.nested.append(Script(" ".join(map(single_quoted, argv)), inner.running(["sh"]), throwaway=True))
    elif argv and wrapper.shell:
        case.nested.append(Script(" ".join(argv), inner.running(["sh"])))
    elif argv or (call.stdin and call.program in ("ssh", "su", "sudo", "at", "batch")):
        case.nested.append(inner)
    return bool(argv or scripts)


def _inner_words(wrapper: Wrapper, options: Options, args: list[str]) -> list[str]:
    if options.after_dashes is not None:
        named = len(options.operands) > len(options.after_dashes) or wrapper.remote
        return options.after_dashes[0 if named else wrapper.skip :]
    argv = options.operands[wrapper.skip :]
    # An option that the pack doesn't list may have taken the word that looks like the command.
    if wrapper.remote and "--" in args and not wrapper.shell and argv and argv[0] not in ("git", "rm", "sh", "bash"):
        return args[args.index("--") + 1 :]
    return argv
