"""Packing can delete its sources, and unpacking can overwrite."""

import os
from itertools import islice

from mobius.shell.call import Call, Options
from mobius.shell.case import Case
from mobius.shell.limits import MAX_ARCHIVE, MAX_PATHS
from mobius.shell.loss import touch, touch_path, write_file
from mobius.shell.marks import SECRET, UNKNOWN
from mobius.shell.names import is_backup
from mobius.shell.outputs import holds_secrets
from mobius.shell.unsaved import unsaved


def archive(call: Call, case: Case) -> None:
    if call.program == "tar":
        _tar(call, case)
        return
    if call.program.startswith("7z"):
        action, target, *sources = [*(arg for arg in call.args if arg[:1] != "-"), "", ""]
        if action in ("a", "u"):
            _pack(call, case, target, list(filter(None, sources)), removes="-sdel" in call.args)
        return
    options = Options(call.args, "-d -x" if call.program in ("zip", "unzip") else "")
    if call.program == "unzip" and options.has("-o"):
        _unpack(call, case, next(iter(options.operands), "-"), options.values("-d"))
    elif call.program == "zip" and options.operands:
        _pack(call, case, options.operands[0], options.operands[1:], removes=options.has("-m --move"))
    elif call.program != "unzip" and not options.has("-c -k -l -t --stdout --keep"):
        for word in options.operands:
            touch(case, call, word, "move")


def _tar(call: Call, case: Case) -> None:
    args = ["-" + call.args[0], *call.args[1:]] if call.args and call.args[0].isalpha() else call.args
    options = Options(args, "-f --file -C --directory --exclude -T -X")
    if options.has("-x --extract") and not options.has("-k -O --keep-old-files --skip-old-files --to-stdout"):
        _unpack(call, case, next(iter(options.values("-f --file")), "-"), options.values("-C --directory"))
    elif options.has("-c --create"):
        target = next(iter(options.values("-f --file")), "-")
        _pack(call, case, target, options.operands, removes=options.has("--remove-files"))


def _pack(call: Call, case: Case, target: str, sources: list[str], *, removes: bool) -> None:
    if target != "-":
        write_file(case, call, target, SECRET if any(holds_secrets(s, call, case) for s in sources) else UNKNOWN)
    for word in sources:
        if removes:
            touch(case, call, word, "wipe")
        elif target not in ("-", "/dev/null"):
            case.copied.update(dict.fromkeys(case.paths(word, call.cwd), case.absolute(target, call.cwd)))


def _unpack(call: Call, case: Case, source: str, folders: list[str]) -> None:
    folder = folders[-1] if folders else "."
    if case.absolute(folder, call.cwd) == "/":
        reason = f"{call.label} would unpack over the system's own files."
        case.report("high", "system.unpack", reason, "Unpack into a folder from `mktemp -d`, and look first.")
    touch(case, call, folder, "edit")
    there = case.absolute(folder + "/", call.cwd)
    if source == "-" and any(argv[:2] == ("git", "archive") for argv in case.commands[-2:]):
        case.nested.append(call.running(["git", "checkout", "HEAD", "--", "."], cwd=there))
    elif not call.remote and case.zones.of(there) != "scratch":
        names = _members(case.absolute(source, call.cwd))
        if not names and case.zones.of(there) == "project" and (there != case.zones.project or is_backup(source)):
            # An archive that can't be listed is taken to hold the files that the folder already tracks.
            edited = [name for kind, name in unsaved(case, there) if kind in ("staged", "unstaged")]
            names = [os.path.join(case.zones.project or "/", name) for name in edited]
        for name in names:
            if os.path.isfile(path := os.path.join(there, name)):
                touch_path(case, call, path, "overwrite")


def _members(path: str) -> list[str]:
    """The names in an archive that is there already, and small enough to list quickly."""
    if not os.path.isfile(path) or os.path.getsize(path) > MAX_ARCHIVE:
        return []
    import tarfile
    import zipfile
    import zlib

    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as zipped:
                return zipped.namelist()[:MAX_PATHS]
        with tarfile.open(path) as packed:
            return [member.name for member in islice(packed, MAX_PATHS)]
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError):
        return []
