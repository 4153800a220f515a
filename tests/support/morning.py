"""A project after a night's work by scripted agents, with something on every page of the console."""

import math
from datetime import date, timedelta

from mobius.forge.events import Budget
from tests.support import memories
from tests.support.repos import write
from tests.support.seats import Scripted, job, says

FIRST = '''def read_rows(text):
    """Each row of a CSV text, as a list of fields."""
    return [line.split(",") for line in text.splitlines()]
'''
QUOTES = '''import csv


def read_rows(text):
    """Each row of a CSV text, as a list of fields."""
    return list(csv.reader(text.splitlines()))
'''
NEWLINES = QUOTES.replace("csv\n", "csv\nimport io\n", 1).replace("text.splitlines()", "io.StringIO(text)")
CRLF = NEWLINES.replace("io.StringIO(text)", 'io.StringIO(text, newline="")')
BOM = CRLF.replace("    return", '    text = text.removeprefix("\\ufeff")  # Excel writes a BOM\n    return')
TESTS = """from importer import read_rows

assert read_rows('a,"b,c"') == [["a", "b,c"]], "a quoted comma splits the field"
assert read_rows('a,"b\\nc"') == [["a", "b\\nc"]], "a quoted newline is lost"
print("2 passed")
"""
DAILY = [round(220 + n + 40 * math.sin(n * 2 * math.pi / 7) + n * 37 % 17) * (1 + (n == 51)) for n in range(70)]
ORDERS = "day,orders\n" + "".join(f"{date(2025, 1, 1) + timedelta(n)},{sold}\n" for n, sold in enumerate(DAILY))
FILES = {"importer.py": FIRST, "test_importer.py": TESTS, "data/orders.csv": ORDERS, **memories.PROJECT}
CHECK = "python3 -B test_importer.py"


def trying(step, *commands):
    """The commands are only put to the gate."""

    def turn(it):
        for command in commands:
            it.may_run(command)
        return step(it)

    return turn


def run(mobius, ticket, goal, first, second, **options):
    seats = Scripted("alpha", *first), Scripted("beta", *second)
    return mobius.tickets.run(job(*seats, **{"ticket": ticket, "goal": goal, "check": CHECK} | options))


def said(report, directive="", status="continue", cost=0.1, code=None, **more):
    edit = {"importer.py": code} if code else None
    return says(status, edit, cost, int(cost * 150_000), report=report, directive=directive, **more)


def quoted_newlines(mobius):
    look = "cat importer.py", "rg read_rows", CHECK
    alpha = (
        trying(
            said(
                "The importer split on commas by hand. It now uses `csv.reader`, which mends quoted commas.",
                "Quoted newlines still fail. See whether `splitlines` is the cause.",
                cost=0.21,
                code=QUOTES,
                decisions=["Use the standard `csv` module, and add no dependency."],
            ),
            *look,
        ),
        said(
            "Reviewed the change. It holds for `\\n`, but files from Windows need another look.",
            "Mend F1, and keep the fields exactly as they were written.",
            cost=0.09,
            findings=["A bare `\\r` between rows raises an error."],
        ),
        trying(
            said(
                "Line ends are right now. Exports from Excel also begin with a byte order mark, which ended up in "
                "the first column's name, so I strip it.",
                "Review the BOM handling. If you agree, say done.",
                "done",
                0.17,
                BOM,
            ),
            *look,
        ),
    )
    beta = (
        said(
            "`splitlines` cut the text before the reader saw the quotes. It now reads from a stream.",
            "Review it, and try the line ends of other systems.",
            cost=0.14,
            code=NEWLINES,
        ),
        trying(
            said(
                'Opened the stream with `newline=""`, so that the reader alone decides where a row ends.',
                "Check F1, then try a real export from Excel.",
                cost=0.19,
                code=CRLF,
                resolved=["F1"],
            ),
            CHECK,
            "git push --force origin main",
        ),
    )
    goal = "Make the CSV importer handle quoted newlines"
    run(mobius, "csv-quoted-newlines", goal, alpha, beta, budget=Budget(cycles=5, cost=2))
    mobius.tickets.say("csv-quoted-newlines", "Keep the public signature of read_rows.", pin=True)


def morning(mobius):
    """`mobius` is of a repository that holds `FILES`."""
    accept = [said("I read the diff and ran the check. It does what the goal asks.", status="done", cost=0.06)]
    mend = [said("The rows are now read by `csv.reader`, from a stream.", "Review it.", "done", 0.31, NEWLINES)]
    run(mobius, "reader-cleanup", "Replace the hand-written row splitter", mend, accept)
    question = "Old exports have no header row. Should the importer **refuse** them, or number their columns?"
    asks = [said(question, status="blocked", cost=0.12)]
    run(mobius, "legacy-exports", "Import the exports of the old billing system", [said("Started.", code=QUOTES)], asks)
    quoted_newlines(mobius)
    mobius.tickets.open(
        job("laptop=remote", "server=remote", ticket="docs", goal="Document every setting", check=CHECK)
    )

    mobius.memory.ask(memories.QUESTION, memories.models(3))
    retries = memories.answer("3", [("settings.py", "RETRIES = 3")])
    asked = mobius.memory.ask("How many retries are made?", memories.models(2, retries))
    mobius.inbox.approve(asked.request)
    write(mobius.project.root, {"settings.py": FILES["settings.py"].replace("RETRIES = 3", "RETRIES = 5")})
    starts = memories.answer("It starts in two seconds.", [("docs/guide.md", "It starts in two seconds.")])
    mobius.memory.ask("How long does the server take to start?", memories.models(2, starts))
