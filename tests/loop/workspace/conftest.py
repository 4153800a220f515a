import os

import pytest

from mobius.loop.workspace.workspace import Workspace
from mobius.project import find_project
from tests.support.repos import make_repo

LINES = "".join(f"line {number}\n" for number in range(20))


@pytest.fixture(autouse=True)
def no_active_venv(monkeypatch):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    folders = os.environ["PATH"].split(":")
    monkeypatch.setenv("PATH", ":".join(each for each in folders if not os.path.exists(f"{each}/../pyvenv.cfg")))  # noqa: PTH110


@pytest.fixture
def repo(tmp_path):
    files = {"a.txt": LINES, "b.txt": "b\n", "src/c.py": "c = 1\n", ".gitignore": "*.log\nlib/\n"}
    return make_repo(tmp_path / "my projéct", files)


@pytest.fixture
def folder(tmp_path):
    """A ticket's folder, with a space in its path as on macOS."""
    return tmp_path / "App Support" / "tickets" / "t"


@pytest.fixture
def create(folder):
    def create(root, ticket="t", **options):
        return Workspace.create(folder.with_name(ticket), find_project(root), ticket, **options)

    return create
