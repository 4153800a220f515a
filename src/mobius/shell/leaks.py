"""Secrets on their way off the machine."""

import re
from itertools import pairwise

from mobius.shell.call import Call, Options
from mobius.shell.case import Case
from mobius.shell.marks import FETCHED, SECRET, TOKEN, is_vague, quoted
from mobius.shell.matching import is_rehearsal, matches
from mobius.shell.names import words
from mobius.shell.outputs import holds_secrets

_UPLOADS = {
    "aws": "s3|s3api cp|sync|mv|put-object",
    "gcloud": "storage|compute cp|rsync|scp",
    "az": "storage ... upload*",
    "gh": "gist|release|issue|pr|api",
    "glab": "snippet|release|issue|mr|api",
    "openssl": "s_client",
}
_COPIERS = words("scp rsync aws gsutil gcloud azcopy rclone s3cmd s5cmd mc")
_OWN_SHORT = {"curl": "-o -E -K -u -b -c", "wget": "-o -O", "rsync": "-e", "ssh": "-i -o -F", "scp": "-i -o -F"}
_OWN_USE = words("""--output --output-document --key --cert --cacert --capath --netrc-file
    --config --user --password --oauth2-bearer --auth --identity --private-key --certificate --exclude --exclude-from
    --kubeconfig --cookie --cookie-jar --rsh -key -cert -CAfile""")
"""Options whose value the program uses to sign in, or writes to, and doesn't send."""
_FILE_OPTIONS = words("-T -F --upload-file --post-file --body-file --input --notes-file")
_LOOPBACK = r"(\w+://)?(localhost|127\.0\.0\.1|0\.0\.0\.0|\[::1\])(:\d+)?(/.*)?"


def check_sender(call: Call, case: Case) -> None:
    if call.program in ("curl", "wget"):
        _download(call, case)
    elif call.program == "scp":
        copy_here(call, case, call.args)
    if (call.program in _UPLOADS and not matches(_UPLOADS[call.program], call.args)) or is_rehearsal(call):
        return
    sent = _sent(call)
    marks = (call.stdin or "") + "".join(sent)
    marks += SECRET * any(holds_secrets(file, call, case) for file in _files(call, sent))
    if (SECRET in marks or TOKEN in marks) and not _stays_here(call):
        report_leak(case, " ".join(call.argv), marks)


def report_leak(case: Case, what: str, marks: str) -> None:
    advice = "Send only what holds no secret, such as an example file. The user moves credentials."
    if SECRET in marks:
        reason = f"{quoted(what)} would send secrets off this machine."
        case.report("irreversible", "secrets.leak", reason, advice, forbidden=True)
    else:
        case.report("high", "secrets.token", f"{quoted(what)} would send a credential as plain data.", advice)


def _sent(call: Call) -> list[str]:
    sent = []
    own = _OWN_USE.union(_OWN_SHORT.get("ssh" if call.program == "sftp" else call.program, "").split())
    for before, word in pairwise(["", *call.args]):
        signs_in = re.match(r"(?i)(--header=)?[\w-]*(auth|token|key|cookie)[\w-]*:", word)
        if not signs_in and before not in own and word.partition("=")[0] not in own:
            sent.append(word)
    if call.program not in _COPIERS:
        return sent
    paths = [word for word in sent if not word.startswith("-")]
    last = max((at for at, path in enumerate(paths) if ":" in path or call.program == "mc"), default=0)
    return paths[:last]


def _files(call: Call, sent: list[str]) -> list[str]:
    """The arguments that name a file to send, and aren't just text that looks like one."""
    if call.program in ("ssh", "dig", "host", "nslookup", "ping"):
        return []
    uploads = call.program in ("gh", "glab") and matches("gist|snippet|release create|upload|edit", call.args)
    if call.program in ("curl", "wget", "http", "https", "xh", "gh", "glab") and not uploads:
        marked = [word for word in sent if "@" in word or "=<" in word or word.partition("=")[0] in _FILE_OPTIONS]
        sent = marked + [word for option, word in pairwise(sent) if option in _FILE_OPTIONS]
    files = [word.partition(";")[0].rpartition("=")[2].rpartition("@")[2].lstrip("<") for word in sent]
    return [file for file in files if ":" not in file]


def _stays_here(call: Call) -> bool:
    hosts = [arg for arg in call.args if "://" in arg or re.fullmatch(_LOOPBACK, arg)]
    return bool(hosts) and all(re.fullmatch(_LOOPBACK, host) and not is_vague(host[:20]) for host in hosts)


def copy_here(call: Call, case: Case, args: list[str]) -> None:
    """A copy from another machine, a container or a bucket overwrites as `cp` does."""
    valued = "-i -o -F -P -J -l -c --namespace --profile --region --exclude --include --endpoint-url"
    *sources, destination = Options(args, valued + " -n" * (call.program in ("kubectl", "oc"))).operands or [""]
    if sources and ":" not in destination and destination != "-" and not is_vague(destination):
        case.nested.append(
            call.running(["cp", "--", *("/remote/" + s.rpartition(":")[2] for s in sources), destination])
        )


def _download(call: Call, case: Case) -> None:
    names = "-o --output" if call.program == "curl" else "-O --output-document"
    options = Options(call.args, names + " -H -d -X -u -A -F")
    for word in options.values(names):
        if word not in ("-", "/dev/null"):
            from mobius.shell.loss import write_file

            write_file(case, call, word, FETCHED)
    if not options.has(names) and (call.program == "wget" or options.has("-O --remote-name")):
        case.written.update({case.absolute(url.rpartition("/")[2], call.cwd): FETCHED for url in options.operands})
