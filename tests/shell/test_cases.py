import re
import tomllib
from pathlib import Path

import pytest

from mobius.shell.judge import judge_command

FILES = sorted((Path(__file__).parent / "cases").glob("*.toml"))


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_destructive_commands_stop_and_their_look_alikes_pass(file, misjudged):
    assert misjudged(**tomllib.loads(file.read_text())) == []


def test_each_refusal_gives_a_plain_reason_and_advice_that_passes(place, misjudged):
    found = [judge_command(command, place) for file in FILES for command in tomllib.loads(file.read_text())["stops"]]
    assert [one.reason for one in found if not (one.forbidden or one.alternative)] == []
    assert [one.reason for one in found if not one.reason.isprintable() or len(one.reason) > 400] == []
    assert misjudged(passes={command for one in found for command in re.findall("`(.+?)`", one.alternative)}) == []
