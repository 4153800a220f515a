import pytest

from benchmarks.gate import build_project
from mobius.shell.judge import judge_command
from mobius.shell.verdict import Place


def place_in(folder):
    home = folder / "home"
    return Place(str(build_project(home / "work" / "app")), str(home), str(home / ".local/share/mobius"))


@pytest.fixture(scope="session")
def place(tmp_path_factory):
    """A repository with work to lose. Tests that change it take `own_place`."""
    return place_in(tmp_path_factory.mktemp("gate"))


@pytest.fixture
def own_place(tmp_path):
    return place_in(tmp_path)


@pytest.fixture
def misjudged(place):
    """The commands that the gate gets wrong, each with its reason."""

    def check(stops=(), passes=(), where=place):
        judged = [(c, True, judge_command(c, where)) for c in stops]
        judged += [(c, False, judge_command(c, where)) for c in passes]
        return [f"{command!r}: {got.rule}: {got.reason}" for command, stop, got in judged if got.interrupts != stop]

    return check
