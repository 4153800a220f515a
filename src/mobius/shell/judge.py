"""The two questions that the gate answers."""

import os

from mobius.shell.call import Call
from mobius.shell.case import Case
from mobius.shell.limits import Unreadable
from mobius.shell.marks import shown
from mobius.shell.packs import load_packs
from mobius.shell.verdict import Assessment, Place


def judge_command(command: str, place: Place) -> Assessment:
    """The worst that a shell command would do. Raises MobiusError if a rule pack is broken."""
    from mobius.shell.state import State
    from mobius.shell.walk import Shell

    case = Case(place, load_packs(place))
    variables = {
        "PWD": os.path.realpath(place.cwd),
        "HOME": place.home,
        "MOBIUS_HOME": place.mobius_home,
        "USER": place.home.rpartition("/")[2],
        "TMPDIR": "/tmp",
        "$": "1",
        "RANDOM": "1",
        **{name: name.lower() for name in ("PYTHON", "MAKE", "CC", "PIP", "NODE")},
        "SHELL": "sh",
    }
    try:
        Shell(case, State(variables)).run_text(command)
    except Unreadable as why:
        case.unreadable(str(why))
    except (OSError, UnicodeError, RecursionError):
        case.unreadable("it names a path that can't be examined, or nests too deeply")
    return case.worst._replace(commands=tuple(tuple(map(shown, argv)) for argv in case.commands))


def judge_edit(path: str, place: Place, *, deletes: bool = False) -> Assessment:
    """The worst that a client's own write, patch or deletion of one file would do."""
    from mobius.shell.loss import touch_path

    case = Case(place, load_packs(place))
    if path.startswith("~/"):
        path = place.home + path[1:]
    try:
        touch_path(case, Call([":"], place.cwd, None, {}, False), path, "delete" if deletes else "edit")
    except Unreadable as why:
        case.unreadable(str(why))
    except (OSError, UnicodeError):
        case.unreadable("its path can't be examined")
    return case.worst
