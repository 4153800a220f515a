"""Short campaigns with real processes. docs/deploy.md says how to run a long one."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from faults.plants import PLANTS

pytestmark = [pytest.mark.system, pytest.mark.sqlite]


def campaign(*options):
    command = [sys.executable, "-m", "faults", *options]
    ran = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert ran.stdout, ran.stderr
    return ran.returncode, json.loads(ran.stdout)


@pytest.mark.parametrize("database", [[], ["--postgres"]], ids=["sqlite", "postgres"])
def test_nothing_is_lost(database):
    code, result = campaign("--faults=20", "--full-disks", *database)
    assert (code, result["violations"]) == (0, [])
    assert result["turns"] >= 15 and result["acknowledged_posts"]
    assert {"restart database", "fill disk", "move clock"} <= set(result["by_kind"])


def test_planted_bugs_are_found():
    code, result = campaign("--faults=0", *(f"--plant={plant}" for plant in PLANTS))
    assert code == 1
    assert {violation["promise"] for violation in result["violations"]} >= {"no false done", "budget", "posts", "audit"}
