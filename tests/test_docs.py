"""The manual says what the product does."""

import re
import runpy
import shlex
import subprocess
import sys
from itertools import takewhile
from pathlib import Path

import pytest

from mobius.cli.app import build_app
from mobius.config import load_config

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, *languages):
    return re.findall(rf"(?ms)^```(?:{'|'.join(languages)})\n(.*?)^```", page.read_text())


def each(*languages):
    found = [(page, block) for page in PAGES for block in blocks(page, *languages)]
    return [pytest.param(block, id=f"{page.name}-{number}") for number, (page, block) in enumerate(found)]


@pytest.mark.parametrize("code", each("python"))
def test_python_examples_run(code, repo):
    ran = subprocess.run([sys.executable, "-c", code], cwd=repo, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr


def test_every_command_in_an_example_parses():
    text = "\n".join(block for page in PAGES for block in blocks(page, "sh", "console")).replace("\\\n", " ")
    commands = re.findall(r"(?m)^(?:\w*\$ )?(?:\w+=\S+ )*mobius ([a-z].*)", text)
    assert len(commands) > 15
    for command in commands:
        words = shlex.split(command, comments=True)
        build_app().parse_args(list(takewhile(lambda word: word not in ("&", "&&", ">", "<", "|"), words)))


def test_the_example_configuration_loads(tmp_path):
    (tmp_path / "mobius.toml").write_text(blocks(ROOT / "docs" / "configuration.md", "toml")[0])
    assert load_config(tmp_path).max_time == 5400


def test_the_command_reference_is_current():
    written = runpy.run_path(ROOT / "docs" / "write_cli.py")["reference"]()
    assert (ROOT / "docs" / "cli.md").read_text() == written, "Run: make docs"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text()))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_modules_that_the_docs_name_exist():
    pages = [ROOT / "docs" / name for name in ("architecture.md", "protocols.md")]
    named = {name for page in pages for name in re.findall(r"`(\w+/(?:\w+/)*\w+\.py)`", page.read_text())}
    assert [name for name in named if not any((top / name).exists() for top in (ROOT, ROOT / "src" / "mobius"))] == []
