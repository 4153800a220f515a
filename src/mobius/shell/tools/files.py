"""The programs that delete, copy, overwrite and change files."""

import os
import re

from mobius.shell.call import Call, Options
from mobius.shell.case import Case, Script
from mobius.shell.loss import touch, touch_path, write_file
from mobius.shell.marks import SECRET, UNKNOWN, is_vague, quoted, taints
from mobius.shell.names import is_secret_path
from mobius.shell.outputs import holds_secrets
from mobius.shell.zones import is_sink, within


def remove(call: Call, case: Case) -> None:
    options = Options(call.args, "-n -s --iterations" if call.program == "shred" else "")
    if options.has("--help --version --dry-run"):
        return
    recursive = options.has("-r -R") or any(name.startswith("--r") for name, _ in options.given)
    for word in options.operands:
        touch(case, call, word, "wipe" if recursive or call.program in ("rimraf", "del-cli") else "delete")


def copy(call: Call, case: Case) -> None:
    options = Options(call.args, "-t --target-directory -S --suffix" + " -m -o -g" * (call.program == "install"))
    sources = options.operands
    if options.has("--help") or not sources or (call.program == "install" and options.has("-d")):
        return
    named = options.values("-t --target-directory")
    destination = named[0] if named else sources.pop()
    if call.program == "mv" and is_sink(destination):
        remove(call.running(["rm", "-r", *sources]), case)
    keeps = options.has("-n --no-clobber -b --backup") or "none" in options.values("--update")
    keeps |= call.program == "ln" and not options.has("-f --force")
    folder = case.absolute(destination + "/", call.cwd)
    into = destination.endswith("/") or os.path.isdir(folder) or folder in case.made or len(sources) > 1
    for word in sources:
        for source in case.paths(word, call.cwd):
            nests = into and not options.has("-T -n" if call.program == "ln" else "-T") and not word.endswith("/.")
            target = os.path.join(folder, os.path.basename(source)) if nests else case.absolute(destination, call.cwd)
            _place(call, case, source, target, keeps)


def _place(call: Call, case: Case, source: str, target: str, keeps: bool) -> None:
    if call.program == "mv":
        touch_path(case, call, source, "move")
    if is_vague(target) and case.zones.of(target) == "project":
        return
    restores = source in case.written or case.moved.get(source) == target
    if keeps or (restores and _keeps_content(call, case, source, target)):
        touch_path(case, call, target, "edit")
    else:
        overlay(call, case, source, target)
    if call.program == "ln":
        case.links[target] = source
    elif call.program == "mv":
        case.moved[target] = source
    if call.program != "ln" and not is_sink(target) and not (keeps and os.path.lexists(target)):
        case.copied[source] = target
    if source in case.written or holds_secrets(source, call, case):
        case.written[target] = case.written.get(source, SECRET)


def _keeps_content(call: Call, case: Case, source: str, target: str) -> bool:
    """`sed … file > new && mv new file` is an edit."""
    name = os.path.basename(target)
    return any(arg.endswith(name) for argv in case.commands[:-1] for arg in argv[1:]) and source != target


def overlay(call: Call, case: Case, source: str, target: str) -> None:
    """Copying a folder onto another overwrites only the files that both have."""
    if call.remote or not os.path.isdir(target) or case.zones.of(target) != "project":
        touch_path(case, call, target, "edit" if os.path.isdir(target) else "overwrite")
    elif not os.path.isdir(source):
        touch_path(case, call, target, "wipe" if source not in case.made else "edit")
    else:
        for name in set(case.entries(source)).intersection(case.entries(target)):
            overlay(call, case, os.path.join(source, name), os.path.join(target, name))


def sync(call: Call, case: Case) -> None:
    options = Options(call.args, "-e --rsh --exclude --include --filter -f --exclude-from --files-from --port")
    if options.has("-n --dry-run --list-only --help") or len(options.operands) < 2:
        return
    *sources, destination = options.operands
    host, colon, path = destination.partition(":")
    there = call.running(call.argv, remote=True) if colon and "/" not in host else call
    folder = case.absolute((path if there is not call else destination) + "/", there.cwd)
    deletes = any(name.startswith("--del") for name, _ in options.given)
    for word in sources:
        source = case.absolute(word, call.cwd)
        target = folder if word.endswith(("/", ".")) else os.path.join(folder, os.path.basename(source))
        if deletes:
            touch_path(case, there, target, "wipe")
        elif there is call and not options.has("--ignore-existing -b --backup"):
            overlay(call, case, source, target if os.path.isdir(folder) or destination.endswith("/") else folder)
        if options.has("--remove-source-files") and there is not call:
            touch(case, call, word, "wipe")


def write(call: Call, case: Case) -> str | None:
    if "--help" in call.args:
        return None
    if call.program == "dd":
        settings = {name: value for name, _, value in (arg.partition("=") for arg in call.args)}
        if "of" in settings:
            write_file(case, call, settings["of"], UNKNOWN, appends="append" in settings.get("oflag", ""))
        return SECRET if is_secret_path(settings.get("if", "")) else None
    if call.program in ("sort", "uniq"):
        options = Options(call.args, "-o --output -k -t -f -s -w")
        for word in options.values("-o --output") + (options.operands[1:] if call.program == "uniq" else []):
            touch(case, call, word, "edit" if word in options.operands[:1] else "overwrite")
        return None
    options = Options(call.args, "-s --size -r --reference -o -l")
    appends = options.has("-a --append") or call.program == "sponge"
    appends |= call.program == "fallocate" and not options.has("-p -z -c --punch-hole --zero-range --collapse-range")
    appends |= any(size.startswith(("+", ">")) for size in options.values("-s --size"))
    for word in options.operands:
        write_file(case, call, word, call.stdin or "", appends=appends)
    return call.stdin


def output(call: Call, case: Case) -> None:
    """Making a key or a dump over an old one."""
    names = "-out -keyout" if call.program == "openssl" else "-r --result-file" if "my" in call.program else "-f --file"
    for word in Options(call.args, names).values(names):
        if is_secret_path(word) or os.path.lexists(case.absolute(word, call.cwd)):
            touch(case, call, word, "overwrite")


def edit(call: Call, case: Case) -> None:
    if call.program in ("sed", "gsed"):
        _sed(call, case)
    elif call.program in ("awk", "gawk"):
        _awk(call, case)
    elif call.program == "rename":
        _rename(call, case)
    elif call.program == "mkdir":
        _make_folders(call, case)
    else:
        for word in Options(call.args, "-d -t -r -c -i -p").operands:
            touch(case, call, word, "move" if "trash" in call.program else "edit")


def _rename(call: Call, case: Case) -> None:
    """The new names depend on a pattern, so any of the files may be replaced by another."""
    options = Options(call.args)
    expression, *files = options.operands or [""]
    collides = options.has("-f --force") or expression.startswith("s/.*/")
    for word in [] if options.has("-n --no-act") else files:
        touch(case, call, word, "overwrite" if collides else "move")


def _make_folders(call: Call, case: Case) -> None:
    for word in [] if call.remote else Options(call.args, "-m --mode").operands:
        path = case.absolute(word, call.cwd)
        while case.zones.of(path) in ("project", "scratch", "elsewhere") and not os.path.lexists(path or "/"):
            case.made.add(path)
            path = os.path.dirname(path)


def _sed(call: Call, case: Case) -> None:
    in_place = [arg for arg in call.args if re.match(r"-[nErsz]*i|--in-place", arg)] if "-" in str(call.args) else []
    if not in_place:
        return
    options = Options([arg for arg in call.args if arg and arg not in in_place], "-e --expression -f --file")
    files = options.operands
    scripts = options.values("-e --expression -f --file") or [files.pop(0) if files else ""]
    empties = any(script.replace(" ", "") in ("d", "1,$d", "/.*/d", "/^/d", "s/.*//", "s/.*//g") for script in scripts)
    empties |= (options.has("-n") or "n" in in_place[0][:3]) and not any("p" in script for script in scripts)
    for word in files:
        touch(case, call, word, "overwrite" if empties and in_place[0].endswith(("i", "place")) else "edit")


def _awk(call: Call, case: Case) -> None:
    options = Options(call.args, "-F -v -f -i")
    program, *files = options.operands or [""]
    for word in files if "inplace" in options.values("-i") else ():
        touch(case, call, word, "edit")
    if "system" in program:
        for text, closed in re.findall(r'system\s*\(\s*(?:"((?:[^"\\]|\\.)*)"\s*(\))?)?', program):
            case.nested.append(Script(text + ("" if closed else UNKNOWN + taints(program)), call))


def permissions(call: Call, case: Case) -> None:
    options = Options([arg for arg in call.args if not re.fullmatch(r"-[rwxi]+", arg)], "-m")
    files = options.operands[0 if len(options.operands) == 1 or options.has("-m --reference") else 1 :]
    mode = "" if files == options.operands else options.operands[0]
    for path in (path for word in files for path in case.paths(word, call.cwd)):
        zone, recursive = case.zones.of(path, remote=call.remote), options.has("-R --recursive")
        locks_out = mode in ("000", "0000", "0", "a-rwx", "ugo-rwx")
        opens = mode.endswith(("777", "666", "+s", "o+w", "a+w", "a+rwx"))
        whole = within(case.zones.project or "/", path) or zone in ("home", "data")
        if recursive and (case.zones.is_vital(path) or (zone == "data" and path.count("/") == 1)):
            reason = f"{call.label} would change the owner or mode of everything in {quoted(path)}."
            case.report("irreversible", "system.permissions", reason, "Change only the files that need it.")
        elif (locks_out or opens) and ((recursive and whole) or is_secret_path(path)):
            reason = f"{call.label} would {'lock everyone out of' if locks_out else 'open up'} {quoted(path)}."
            case.report("high", "system.permissions", reason, "Change only what needs it: `chmod u+x FILE`.")
        elif "/.git/" in path and not (locks_out or opens or "/hooks/" in path):
            continue
        elif zone != "home" or not (call.program == "chmod" and mode in ("600", "700", "400", "644", "+x", "u+x")):
            touch_path(case, call, path, "edit")
