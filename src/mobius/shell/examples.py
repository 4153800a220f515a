"""Runs the examples in rule packs, so that their author can see that each rule does what was meant."""

from typing import NamedTuple

from mobius.shell.judge import judge_command
from mobius.shell.pack_format import read_pack
from mobius.shell.packs import BUILT_IN, load_packs, pack_files
from mobius.shell.verdict import Assessment, Place


class Trial(NamedTuple):
    file: str
    command: str
    should_stop: bool
    found: Assessment

    @property
    def holds(self) -> bool:
        return self.found.interrupts == self.should_stop


def try_examples(place: Place) -> list[Trial]:
    """Judge, and never run, each example in the user's own packs. Raises MobiusError if a pack is broken."""
    load_packs(place)
    return [
        Trial(file, command, should_stop, judge_command(command, place))
        for file in pack_files(place)
        if not file.startswith(BUILT_IN + "/")
        for entry in read_pack(file).entries
        for should_stop, commands in ((True, entry.stops), (False, entry.passes))
        for command in commands
    ]
