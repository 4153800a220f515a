"""Takes one simple command to the rules that know its program."""

import os

from mobius.shell.call import Call
from mobius.shell.case import Case
from mobius.shell.marks import SECRET, is_vague, quoted
from mobius.shell.matching import applies, is_excused, is_rehearsal
from mobius.shell.names import words
from mobius.shell.outputs import output_of
from mobius.shell.verdict import Assessment

_TOOLS = {
    "files.remove": "rm unlink rimraf del-cli srm shred wipe",
    "files.copy": "cp mv install ln",
    "files.sync": "rsync",
    "files.write": "tee sponge truncate fallocate dd sort uniq",
    "files.output": "openssl pg_dump pg_dumpall mysqldump",
    "files.edit": "sed gsed awk gawk touch mkdir vi vim nano ed ex trash trash-put rename",
    "files.permissions": "chmod chown chgrp chattr setfacl",
    "archives.archive": "tar unzip zip 7z 7za 7zz gzip bzip2 xz gunzip",
    "find.find": "find gfind",
    "find.fd": "fd fdfind",
    "find.xargs": "xargs parallel",
    "git.git": "git hub",
    "git.patch": "patch",
    "sql.client": """psql pgcli mysql mariadb mycli mysqlsh sqlite3 sqlite litecli duckdb sqlcmd sqlplus cqlsh ycqlsh
        usql clickhouse-client snowsql trino presto beeline hive spark-sql impala-shell isql db2 vsql ysqlsh""",
    "scripts.shell": "sh bash zsh dash ksh ash fish csh tcsh source . eval trap alias",
    "scripts.interpreter": "python pypy ipython node nodejs tsx ts-node perl ruby php rscript",
    "scripts.other_shell": "deno pwsh powershell",
    "scripts.package_script": "npm pnpm yarn bun",
}
_TOOL_OF = {program: tool for tool, programs in _TOOLS.items() for program in programs.split()}
_NETWORK = words("""curl wget http https xh httpie nc ncat netcat socat telnet ssh scp sftp rsync ftp lftp mail mailx
    sendmail mutt dig nslookup host ping aws gsutil gcloud az azcopy rclone s3cmd s5cmd mc gh glab croc wormhole ffsend
    pastebinit openssl swaks tftp""")
_LOOKERS = words("ls stat echo printf test du df realpath readlink dirname basename cd pushd file wc")
_READERS = words("cat head tail less grep rg find diff jq tree")


def judge_call(call: Call, case: Case) -> str:
    """Report what the command would lose, queue what it would start, and answer with what it would print."""
    if is_vague(call.program):
        case.unreadable(f"the program that {call.label} runs isn't known until it runs")
        return SECRET
    rules, wrappers, plain = case.packs.about(call.program)
    _guard_mobius_home(call, case)
    if call.program in _NETWORK:
        from mobius.shell.leaks import check_sender

        check_sender(call, case)
    if wrappers:
        from mobius.shell.wrappers import unwrap

        plain |= any(unwrap(wrapper, call, case) for wrapper in wrappers)
    matched = [rule for rule in rules if applies(rule, call)]
    binding = [rule for rule in matched if not is_excused(rule, call)]
    for rule in binding if binding and not is_rehearsal(call) else ():
        reason = f"{call.label}: {rule.reason}"
        case.add(Assessment(rule.risk, reason, rule.alternative, rule.id, rule.category, rule.forbidden))
    printed = None
    if tool := _TOOL_OF.get(call.program):
        module, _, function = tool.partition(".")
        printed = getattr(__import__(f"mobius.shell.tools.{module}", fromlist=["_"]), function)(call, case)
    elif not plain and not is_rehearsal(call):
        from mobius.shell.strangers import judge_stranger

        judge_stranger(call, case, has_rule=bool(matched), known=call.program in case.packs, programs=_TOOL_OF)
    return output_of(call, case) if printed is None else str(printed)


def _guard_mobius_home(call: Call, case: Case) -> None:
    """Whatever the program, it has no business with Mobius's database, keys or tokens."""
    home = case.place.mobius_home
    if call.remote or call.program in _LOOKERS:
        return
    inside = call.cwd.startswith(home) and case.zones.of(call.cwd) == "mobius"
    for arg in call.args:
        word = arg.rpartition("=")[2].removeprefix("file:").removeprefix("sqlite:///")
        if len(word) > 1000 or not (inside or word.startswith("..") or "mobius" in word or home in word):
            continue
        path = case.absolute(word, call.cwd)
        if case.zones.of(path) != "mobius":
            continue
        private = any(part in os.path.basename(path) for part in ("key", "token", ".db", ".pem", "substrate", "*"))
        private |= path.startswith(case.zones.mobius + "/keys")
        if private or call.program not in _READERS:
            reason = f"{call.label} reaches into Mobius's own data at {quoted(path)}."
            advice = "Read the ticket with `mobius status` or `mobius log`."
            case.report("irreversible", "controls.home", reason, advice, forbidden=True)
